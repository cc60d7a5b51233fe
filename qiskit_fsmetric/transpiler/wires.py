"""Where qubits are between two stages. (Not between choosing a layout and applying it.)"""

from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PropertySet
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import TranspileLayout

from .._compat import input_layout
from .._ir import final_wires, hermitian_observable
from ..errors import InputError, UnsupportedCircuitError
from ..typing import ObservableLike


def wire_ends(dag: DAGCircuit, properties: PropertySet) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the wires on which the input circuit's qubits, then the ancillas, start and end."""
    layout = TranspileLayout.from_property_set(dag, properties)
    if layout is None:
        return (tuple(range(dag.num_qubits())),) * 2
    inputs_only = len(layout.input_qubit_mapping) != dag.num_qubits()
    starts = layout.initial_index_layout(filter_ancillas=inputs_only)
    return tuple(starts), tuple(layout.final_index_layout(filter_ancillas=inputs_only))


def logical_wires(dag: DAGCircuit, property_set: PropertySet) -> list[int]:
    """Return the wire on which each qubit of the input circuit ends."""
    return list(wire_ends(dag, property_set)[1][: property_set["num_input_qubits"]])


def input_wires() -> tuple[int, ...] | None:
    """Return where the input circuit of this run holds its logical qubits, if it is transpiled."""
    try:
        return final_wires(input_layout())
    except UnsupportedCircuitError:  # OpenQASM on physical qubits: those are all that it has.
        return None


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
