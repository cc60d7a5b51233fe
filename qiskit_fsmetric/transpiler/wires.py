"""Where qubits are between two stages. (Not between choosing a layout and applying it.)"""

from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PropertySet
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import TranspileLayout

from .._ir import hermitian_observable
from .._util.limits import MAX_QUBITS
from ..errors import InputError, UnsupportedCircuitError
from ..measures import Measure, Options
from ..typing import ObservableLike


def all_wires(dag: DAGCircuit, property_set: PropertySet) -> list[int]:
    """Return the wire on which each qubit of the input circuit ends, and then each ancilla."""
    layout = TranspileLayout.from_property_set(dag, property_set)
    if layout is None:
        return list(range(dag.num_qubits()))
    knows_ancillas = len(layout.input_qubit_mapping) == dag.num_qubits()
    return layout.final_index_layout(filter_ancillas=not knows_ancillas)


def logical_wires(dag: DAGCircuit, property_set: PropertySet) -> list[int]:
    """Return the wire on which each qubit of the input circuit ends."""
    return all_wires(dag, property_set)[: property_set["num_input_qubits"]]


def hidden_layout(dag: DAGCircuit, property_set: PropertySet) -> str | None:
    """Describe a device-wide, mostly idle circuit without a layout: it was transpiled earlier."""
    if dag.num_qubits() <= MAX_QUBITS or property_set["layout"] is not None:
        return None
    idle = set(dag.idle_wires(ignore=["barrier", "delay"])).intersection(dag.qubits)
    if 2 * len(idle) <= dag.num_qubits():
        return None
    return (
        f"{len(idle)} of {dag.num_qubits()} qubits are idle, as in a transpiled circuit, whose "
        "layout Qiskit hides from passes. Give the circuit to analyze or to the measure itself."
    )


def refuse_hidden_layout(hidden: str | None, measure: Measure, options: Options) -> None:
    """Refuse a measure that would take the wires of such a circuit for its logical qubits."""
    if hidden and measure.needs_layout(options):
        raise UnsupportedCircuitError(hidden)


def on_logical_qubits(
    observable: ObservableLike | None, width: int, wires: tuple[int, ...]
) -> ObservableLike | None:
    """Undo `apply_layout` on an observable that is as wide as the transpiled input circuit."""
    if getattr(observable, "num_qubits", None) != width:
        return observable
    qubit_on = {wire: qubit for qubit, wire in enumerate(wires)}
    terms = hermitian_observable(observable).to_sparse_list()
    if idle := {wire for _, support, _ in terms for wire in support} - set(wires):
        raise InputError(f"The observable acts on wire {min(idle)}, which holds no logical qubit.")
    return SparsePauliOp.from_sparse_list(
        [(label, [qubit_on[w] for w in support], value) for label, support, value in terms],
        len(wires),
    )
