"""States, gradients and the metric through the public measures, against other simulators."""

from functools import partial
from importlib.util import find_spec

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.statevector.expectation import ConeExpectations
from qiskit_fsmetric.measures.sampling import Sampler

from . import peers
from .circuits import linear, total_z
from .harness import Contender, race
from .spread import CORES, over_processes, over_threads

# Qubits, repetitions, the rows of our batch, and a peer's rows for each core. Times are per row.
SMALL = [(4, 4, 5000, 1000), (8, 4, 5000, 256), (10, 10, 5000, 64)]
LARGE = [(14, 4, 500, 8), (18, 3, 32, 2), (22, 1, 4, 1)]
JAX_QUBITS = 14
"""Beyond this, TensorCircuit and default.qubit are slower, and JAX compiles for minutes."""


def rivals(circuit, method, *batches, items=1):
    """Every peer that has the method, on all cores. A row of the batches is so many items."""
    small = circuit.num_qubits <= JAX_QUBITS
    kinds = [] if method == "metrics" else [peers.Qulacs, peers.Lightning]
    kinds += [peers.DefaultQubit] * bool(kinds and small)
    if method == "gradients" and find_spec("mindquantum"):
        kinds.append(peers.MindQuantum)
    calls = {
        kind.__name__: over_processes(partial(peers.bound, kind, method, [circuit]), *batches)
        for kind in kinds
    }
    if method == "fidelities":  # Aer splits the batch itself.
        calls["Aer"] = partial(peers.Aer(circuit).fidelities, *batches)
    if small:
        calls["TensorCircuit"] = over_threads(
            getattr(peers.TensorCircuit(circuit), method), *batches
        )
    return {name: Contender(call, items * len(batches[0])) for name, call in calls.items()}


def at_sizes(sizes):
    for width, reps, ours, theirs in sizes:
        circuit, work = linear(width, reps), f"{width} × {reps}"
        sampler = Sampler(circuit.parameters, None, 0)
        first, second = (sampler.rows(0, theirs * CORES, stream) for stream in (0, 1))
        yield states(circuit, first, second, ours, work)
        yield gradients(circuit, first, min(ours, 1000), work)
        if width <= JAX_QUBITS:
            yield metrics(circuit, first[: {4: 256, 8: 16}.get(width, 1) * CORES], work)


def small():
    yield from at_sizes(SMALL)
    circuit = linear(8, 4)
    row = Sampler(circuit.parameters, None, 0).rows(0, 1)
    reverse = {"ReverseQGT": partial(peers.ReverseQGT(circuit).metrics, row)}
    one = partial(fsm.metric_tensor, circuit, row)
    yield race("`metric_tensor`", "a single metric, 8 × 4", one, reverse, target=1000)


def large():
    return at_sizes(LARGE)


def states(circuit, first, second, pairs, work):
    ours = Contender(lambda: fsm.expressibility(circuit, pairs=pairs, seed=0).fidelities, 2 * pairs)
    others = rivals(circuit, "fidelities", first, second, items=2)
    return race("`expressibility`", f"per state, {work}", ours, others, target=5)


def gradients(circuit, batch, samples, work):
    observable = total_z(circuit.num_qubits)
    # The measure returns only variances, so the peers are checked against the gradients behind it.
    expected = ConeExpectations(lower(circuit), [observable]).gradients(batch)

    def call():
        fsm.gradient_variance(circuit, observable, samples=samples, method="statevector", seed=0)
        return expected

    ours, others = Contender(call, samples), rivals(circuit, "gradients", batch)
    return race("`gradient_variance`", f"per gradient, {work}", ours, others, target=10)


def metrics(circuit, batch, work):
    ours = Contender(partial(fsm.metric_tensor, circuit, batch), len(batch))
    others = rivals(circuit, "metrics", batch)
    return race("`metric_tensor`", f"per metric, {work}", ours, others, target=20)
