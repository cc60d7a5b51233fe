"""The pass behind `init_method="trainable"`: the rewrites that keep the state."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.quantum_info import Clifford, SparsePauliOp
from qiskit.synthesis import synth_clifford_greedy
from qiskit.transpiler import PassManagerConfig, TransformationPass

from ..._compat import NeverEqual
from ..._ir import is_measurement, lower, wire_observable
from ..._noise import noise_source
from ..._sim import compare
from ..._util.limits import work_limit
from ..._util.seeds import resolve_seed
from ...errors import LimitError, UnsupportedCircuitError
from ...measures import Sampler
from ..declaration import REWRITE, Rewrite
from ..layout.signal import local_terms
from ..options import Settings, with_named_parameters
from ..wires import input_wires
from .candidates import Task
from .coupler_search import search_couplers
from .form import Form
from .network import reduced
from .placing import Placement, Placer
from .synthesis import by_qiskit, from_search

_EFFORT = 0.5
_LAYOUT_EFFORT = 0.05
# The last Clifford of a wider circuit takes too many gates of its own.
_MOST_QUBITS = 32
# A rewrite must beat the user's circuit by more than a rough layout can be wrong.
_LEAST_GAIN = 0.05
_CHECK_WORK = 4e9


class TrainableRewrite(TransformationPass, metaclass=NeverEqual):
    """Replace a circuit by one that prepares the same state from |0…0⟩ and loses less signal.

    Without a device's error data, the one with the fewest two-qubit gates is taken.
    """

    def __init__(self, config: PassManagerConfig, level: int | None, settings: Settings) -> None:
        super().__init__()
        self._target = config.target if config.coupling_map else None
        self._starts_at_zero = config.qubits_initially_zero
        self._elides_swaps = (level is None or level >= 2) and config.routing_method != "none"
        self._settings = settings
        self._seed = config.seed_transpiler if settings.seed is None else settings.seed

    def run(self, dag: DAGCircuit) -> DAGCircuit:
        circuit = dag_to_circuit(dag, copy_operations=False)
        # A transpiled input holds its qubits on wires that a rewrite would not respect.
        if not circuit.num_nonlocal_gates() or input_wires() is not None:
            return dag
        try:
            body, ending = _split_ending(circuit)
            best = self._best(circuit, body)
        except (UnsupportedCircuitError, LimitError) as error:
            warnings.warn(f"Keeping the circuit as it is: {error}", stacklevel=1)
            return dag
        if best is None:
            return dag
        result = circuit.copy_empty_like()
        result.compose(best.circuit, inplace=True, copy=False)
        result.compose(ending, inplace=True, copy=False)
        # Values are often bound by position, so a Parameter without a gate has to stay.
        result.global_phase = sum(p for p in circuit.parameters if p not in best.circuit.parameters)
        self.property_set[REWRITE] = Rewrite("trainable", steps=best.steps)
        return circuit_to_dag(result, copy_operations=False)

    def _best(self, circuit: QuantumCircuit, body: QuantumCircuit) -> Form | None:
        seed, program = resolve_seed(self._seed), lower(body)
        settings = self._settings.spelt_out(with_named_parameters(body, self._settings))
        observable = local_terms(circuit, range(circuit.num_qubits))
        if settings.observable is not None:
            observable = wire_observable(program, settings.observable, "logical")
        placer = None
        if self._target is not None and noise_source(self._target).is_noisy:
            placer = Placer(self._target, settings, seed)

        def score(candidate: QuantumCircuit) -> float:
            form = Task(candidate, [observable]).form
            swaps = 0 if self._elides_swaps else candidate.count_ops().get("swap", 0)
            if placer is None:
                return _native_gates(form.circuit) + 3 * swaps
            placement = Placement(form, placer)
            placement.search(_LAYOUT_EFFORT)
            return placement.loss + 3 * swaps * placer.device.typical_loss

        least = (1 - _LEAST_GAIN) * score(body)
        forms = [*self._forms(body, placer, seed)]
        scores = [score(form.circuit) for form in forms]
        rows = Sampler(program.parameters, settings.distribution, seed).rows(0, 2)
        for index in np.argsort(scores, kind="stable"):
            form = forms[index]
            # Fusing gates costs nothing, and this score does not show its gain.
            if scores[index] < least or form.steps == (_FUSED,):
                rewritten = lower(form.circuit, parameters=program.parameters)
                with work_limit(_CHECK_WORK):
                    if compare(program, rewritten, rows).changed is False:
                        return form
        return None

    def _forms(self, body: QuantumCircuit, placer: Placer | None, seed: int) -> Iterator[Form]:
        """Yield circuits on the qubits of `body` that prepare its state."""
        wires = Task(body, []).wires
        # What becomes of X and Z on each qubit says which Clifford a rewrite has left out.
        probes = [
            SparsePauliOp.from_sparse_list([(axis, [wire], 1)], body.num_qubits)
            for axis in "XZ"
            for wire in wires
        ]
        task = Task(body, probes)
        forms = []
        if task.form.circuit.count_ops().get("rzz", 0) > body.count_ops().get("rzz", 0):
            forms.append(replace(task.form, steps=(_FUSED,)))
        if self._starts_at_zero and len(wires) <= _MOST_QUBITS:
            network = reduced(task.network, taper=True, keep_qubits=True)
            if placer is not None:
                found = search_couplers(network, placer.device, seed, _EFFORT, measured=False)
                forms += [from_search(network, synthesis) for synthesis in found]
            forms += by_qiskit(network, _EFFORT)
        for form in forms:
            whole = QuantumCircuit(body.num_qubits).compose(form.circuit, wires, copy=False)
            with contextlib.suppress(LimitError):
                whole.compose(_last_clifford(form), wires, inplace=True, copy=False)
                yield Form(whole, [], form.steps)


_FUSED = "wrote CX·RZ·CX as RZZ"


def _last_clifford(form: Form) -> QuantumCircuit:
    """Return the gates after which the form's observables are X, then Z, on each qubit."""
    images = SparsePauliOp.sum(form.observables)
    table = np.column_stack([images.paulis.x, images.paulis.z, images.coeffs.real < 0])
    if np.array_equal(table, np.eye(*table.shape)):
        return QuantumCircuit(images.num_qubits)
    if images.num_qubits > _MOST_QUBITS:
        raise LimitError("The last Clifford is too wide.")
    return synth_clifford_greedy(Clifford(table).adjoint())


def _native_gates(circuit: QuantumCircuit) -> int:
    return sum(2 if gate.params else 1 for gate in circuit.data if len(gate.qubits) == 2)


def _split_ending(circuit: QuantumCircuit) -> tuple[QuantumCircuit, QuantumCircuit]:
    """Part the gates from the measurements and barriers after them."""
    body, ending = QuantumCircuit(circuit.qubits), circuit.copy_empty_like()
    ended: set[object] = set()
    for item in circuit.data:
        if is_measurement(item.name) or item.name == "barrier":
            ended.update(item.qubits)
            ending.append(item, copy=False)
        elif item.is_control_flow() or item.clbits or item.name in ("delay", "reset", "store"):
            raise UnsupportedCircuitError(f"a rewrite would lose its {item.name}.")
        elif not ended.isdisjoint(item.qubits):
            raise UnsupportedCircuitError("gates follow a barrier or a measurement.")
        else:
            body.append(item, copy=False)
    return body, ending
