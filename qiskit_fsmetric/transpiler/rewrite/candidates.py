"""The logical forms of a circuit and its observables that are worth laying out."""

from collections.abc import Iterator, Sequence

from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from ..._ir import NON_GATES, leaves, lower
from ..layout.model import DeviceLosses
from .coupler_search import search_couplers
from .form import Form
from .network import Network, in_light_cone, reduced
from .synthesis import by_qiskit, from_search
from .trimming import as_circuit, simple_gates, trimmed

# A tapered circuit is checked by simulating it.
_MOST_TAPERED_QUBITS = 20


class Task:
    """A circuit in simple gates, on just the qubits that it or its observables use."""

    def __init__(self, circuit: QuantumCircuit, observables: Sequence[SparsePauliOp]) -> None:
        terms = [observable.to_sparse_list() for observable in observables]
        used = {wire for name, on, _ in leaves(circuit) if name not in NON_GATES for wire in on}
        wires = self.wires = sorted(used.union(*(on for own in terms for _, on, _ in own))) or [0]
        self.gates, ends = simple_gates(circuit, wires)
        place = dict(zip(wires, ends, strict=True))
        moved = [
            SparsePauliOp.from_sparse_list(
                [(label, [place[wire] for wire in on], c) for label, on, c in own], len(wires)
            )
            for own in terms
        ]
        self.form = Form(as_circuit(self.gates, len(wires)), moved)
        self.network = Network.of(lower(self.form.circuit), moved)


def rewrites(task: Task, device: DeviceLosses, seed: int, effort: float) -> Iterator[Form]:
    """Yield every rewrite that fits the work, the plainest first."""
    has_unseen = len(in_light_cone(task.network).paulis) < len(task.network.paulis)
    yield from trimmed(task.gates, task.form.observables, has_unseen=has_unseen)
    network = reduced(task.network, taper=True)
    # An estimator refuses an observable without terms, as one that a symmetry makes 0 would be.
    if network.num_qubits > _MOST_TAPERED_QUBITS or not all(network.observables):
        network = reduced(task.network, taper=False)
    for synthesis in search_couplers(network, device, seed, effort):
        yield from_search(network, synthesis)
    yield from by_qiskit(network, effort)
