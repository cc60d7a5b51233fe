"""States, gradients and the metric through the public measures, against other simulators."""

from functools import partial
from importlib.util import find_spec

from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.statevector.expectation import ConeExpectations
from qiskit_fsmetric.measures.sampling import Sampler

from . import peers
from .harness import Contender, Row, race

# Qubits, repetitions, and the rows of a batch for us and for a peer. Times are per row.
SIZES = [
    (4, 4, 5000, 1000),
    (8, 4, 5000, 256),
    (10, 10, 5000, 64),
    (14, 4, 500, 8),
    (18, 3, 16, 2),
    (24, 1, 2, 1),
]


def total_z(width):
    return SparsePauliOp.from_sparse_list([("Z", [q], 1) for q in range(width)], width)


def rivals(circuit):
    kinds = [peers.Qulacs, peers.Lightning, peers.Aer]
    if find_spec("mindquantum"):
        kinds.append(peers.MindQuantum)
    if circuit.num_qubits <= 14:  # Beyond that they are slower, and JAX compiles for minutes.
        kinds += [peers.TensorCircuit, peers.DefaultQubit]
    return {kind.__name__: kind(circuit) for kind in kinds}


def with_qulacs(row, work):
    """At two sizes, follow a row by the same timing against Qulacs alone."""
    yield row
    if work in ("8 × 4", "10 × 10") and row.fastest_peer != "Qulacs":
        seconds = {name: row.seconds[name] for name in ("ours", "Qulacs")}
        yield Row(row.interface, row.work, row.first_call, seconds, 15)


def rows():
    for width, reps, ours, theirs in SIZES:
        circuit = efficient_su2(width, reps=reps, entanglement="linear")
        work, target = f"{width} × {reps}", 10 if width <= 14 else 3
        others, sampler = rivals(circuit), Sampler(circuit.parameters, None, 0)
        batch = sampler.rows(0, theirs)
        yield from with_qulacs(states(circuit, others, sampler, ours, theirs, work, target), work)
        samples = max(3, min(ours, 1000))
        yield from with_qulacs(gradients(circuit, others, batch, samples, work, target), work)
        if width <= 14:
            yield metrics(circuit, others["TensorCircuit"], sampler, work)
    circuit = efficient_su2(8, reps=4, entanglement="linear")
    row = Sampler(circuit.parameters, None, 0).rows(0, 1)
    reverse = {"ReverseQGT": partial(peers.ReverseQGT(circuit).metrics, row)}
    one = partial(fsm.metric_tensor, circuit, row)
    yield race("`metric_tensor`", "a single metric, 8 × 4", one, reverse, target=1000)


def states(circuit, others, sampler, ours, theirs, work, target):
    pair = sampler.rows(0, theirs), sampler.rows(0, theirs, stream=1)
    return race(
        "`expressibility`",
        f"per state, {work}",
        Contender(lambda: fsm.expressibility(circuit, pairs=ours, seed=0).fidelities, 2 * ours),
        {
            name: Contender(partial(peer.fidelities, *pair), 2 * theirs)
            for name, peer in others.items()
            if name != "MindQuantum"
        },
        target=target,
    )


def gradients(circuit, others, batch, samples, work, target):
    observable = total_z(circuit.num_qubits)
    # The measure returns only variances, so the peers are checked against the gradients behind it.
    expected = ConeExpectations(lower(circuit), [observable]).gradients(batch)

    def ours():
        fsm.gradient_variance(circuit, observable, samples=samples, method="statevector", seed=0)
        return expected

    return race(
        "`gradient_variance`",
        f"per gradient, {work}",
        Contender(ours, samples),
        {
            name: Contender(partial(peer.gradients, batch), len(batch))
            for name, peer in others.items()
            if hasattr(peer, "gradients")
        },
        target=target,
    )


def metrics(circuit, peer, sampler, work):
    batch = sampler.rows(0, {4: 256, 8: 32}.get(circuit.num_qubits, 2))
    return race(
        "`metric_tensor`",
        f"per metric, {work}",
        Contender(partial(fsm.metric_tensor, circuit, batch), len(batch)),
        {"TensorCircuit": Contender(partial(peer.metrics, batch), len(batch))},
        target=10,
    )
