"""Calls with default settings that a user waits for, against the seconds that they may take."""

import time
from functools import partial
from itertools import combinations, product

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeFez

import qiskit_fsmetric as fsm

from ..wide_models import max_cut
from .harness import Row


def wait(interface, work, allowed, call):
    """Time one call, and name its result beside the work."""
    start = time.perf_counter()
    result = call()
    seconds = {"ours": time.perf_counter() - start, "the time allowed": allowed}
    return Row(interface, f"{work}: {result}" if result else work, seconds, seconds, target=1)


def summary(result):
    error = result.mean_square_stderr
    size = "unresolved" if error is None else f"± {error / result.mean_square:.1%}"
    return f"{size} by {result.method}"


def geometry(backend):
    small = transpile(efficient_su2(8, reps=2, entanglement="pairwise"), backend, seed_transpiler=0)
    for measure, width in ((fsm.conditioning, 20), (fsm.expressibility, 22)):
        name, ring = measure.__name__, fsm.ansatz.hea_ring(width, 4)
        yield wait(f"noisy {name}", "8 qubits", 5, partial(measure, small, noise=backend, seed=0))
        yield wait(name, f"hea_ring({width}, 4)", 15, partial(measure, ring, seed=0))


def gradients(backend):
    circuit, cost = max_cut(20, 3)
    routed = transpile(circuit, backend, seed_transpiler=0)

    def variance(*arguments, **settings):
        return summary(fsm.gradient_variance(*arguments, seed=0, **settings))

    def report():
        final = fsm.analyze(circuit, backend, observable=cost, seed=0, seed_transpiler=0).final
        return f"skips {', '.join(final.skipped)}" if final.skipped else "complete"

    yield wait("gradient_variance", "24-node QAOA, p = 3", 5, partial(variance, *max_cut(24, 3)))
    noisy = partial(variance, routed, cost, noise=backend)
    yield wait("noisy gradient_variance", "20-node QAOA, p = 3", 5, noisy)
    yield wait("analyze", "20-node QAOA, p = 3", 10, report)


def coupled_cluster(width, electrons):
    """One Jordan-Wigner string for each double excitation that keeps the spin, and ΣZZ."""
    circuit = QuantumCircuit(width)
    circuit.x(range(electrons))
    pairs = combinations(range(electrons), 2), combinations(range(electrons, width), 2)
    for (i, j), (a, b) in product(*pairs):
        if i % 2 + j % 2 == a % 2 + b % 2:
            wires = [i, j, a, b, *range(i + 1, j), *range(a + 1, b)]
            string = SparsePauliOp("YXXX".ljust(len(wires), "Z")[::-1])
            circuit.append(PauliEvolutionGate(string, Parameter(f"t{i}_{j}_{a}_{b}")), wires)
    terms = [("ZZ", pair, 1) for pair in combinations(range(width), 2)]
    return circuit, SparsePauliOp.from_sparse_list(terms, width)


def layouts(backend):
    def place(circuit, observable):
        with fsm.settings(observable=observable):
            transpile(circuit, backend, layout_method="trainable", seed_transpiler=0)

    middle = SparsePauliOp.from_sparse_list([("Z", [78], 1)], 156)
    for work, problem in {
        "12-qubit UCC": coupled_cluster(12, 4),
        "60-node QAOA": max_cut(60, 2),
        "156 qubits": (efficient_su2(156, reps=2, entanglement="pairwise"), middle),
    }.items():
        yield wait("trainable layout", work, 4, partial(place, *problem))


def rows():
    backend = FakeFez()
    # This loads the kernels.
    circuit, cost = max_cut(4, 1)
    with fsm.settings(observable=cost):
        fsm.analyze(circuit, backend, layout_method="trainable")
    fsm.gradient_variance(circuit, cost, method="propagation")
    for topic in (geometry, gradients, layouts):
        yield from topic(backend)
