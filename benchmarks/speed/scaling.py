"""Speed away from the tuned circuits, and how it grows with size and threads."""

from functools import partial

import numpy as np
from qiskit import transpile
from qiskit.circuit.library import n_local, real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp, random_pauli_list
from qiskit_ibm_runtime.fake_provider import FakeFez

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.statevector.expectation import ConeExpectations
from qiskit_fsmetric._util.threads import thread_limit
from qiskit_fsmetric.measures.sampling import Sampler

from . import peers
from .circuits import linear, qaoa, unitary_blocks
from .harness import Contender, race
from .spread import CORES, over_processes


def other_circuits():
    circuits = {
        "controlled rotations, 10 × 4": n_local(10, "ry", "crx", "circular", reps=4),
        "QAOA, 12 × 4": qaoa(12, 4),
        "zz_feature_map, 10 qubits": zz_feature_map(10).compose(real_amplitudes(10)),
        "UnitaryGate blocks, 10 × 6": unitary_blocks(10, 6),
        "2 qubits": linear(2, 4),
        "2,412 parameters, 6 qubits": linear(6, 200),
    }
    for name, circuit in circuits.items():
        sampler = Sampler(circuit.parameters, None, 0)
        count = 16 * CORES if circuit.size() > 1000 else 128 * CORES
        pair = sampler.rows(0, count), sampler.rows(0, count, stream=1)
        peer = over_processes(partial(peers.bound_lightning, circuit), *pair)
        ours = Contender(lambda c=circuit: fsm.expressibility(c, seed=0).fidelities, 10_000)
        rivals = {"Lightning": Contender(peer, 2 * count)}
        yield race("`expressibility`", f"per state, {name}", ours, rivals, target=5)


def hamiltonian():
    circuit, rng = linear(10, 4), np.random.default_rng(0)
    operator = SparsePauliOp(random_pauli_list(10, 500, seed=0, phase=False), rng.normal(size=500))
    batch = rng.uniform(0, 6, (16 * CORES, 100))
    expected = ConeExpectations(lower(circuit), [operator]).gradients(batch)

    def ours():
        fsm.gradient_variance(circuit, operator, samples=1000, method="statevector", seed=0)
        return expected

    peer = partial(peers.bound, peers.Qulacs, "gradients", (circuit, operator))
    rivals = {"Qulacs": Contender(over_processes(peer, batch), len(batch))}
    work = "per gradient, 500 terms, 10 × 4"
    return race("`gradient_variance`", work, Contender(ours, 1000), rivals, target=10)


def against_ourselves(interface, work, ours, baseline, call, target):
    return race(interface, work, ours, {baseline: call}, target=target, tolerance=None)


def transpiled():
    circuit = fsm.ansatz.hea_ring(10, 4)
    isa = transpile(circuit, FakeFez(), optimization_level=3, seed_transpiler=0)
    for measure in (fsm.expressibility, fsm.conditioning, fsm.gradient_variance):
        ours, logical = (partial(measure, c, seed=0) for c in (isa, circuit))
        name, work = f"`{measure.__name__}`", f"ring 10 × 4 on FakeFez, {isa.size()} gates"
        yield against_ourselves(name, work, ours, "logical", logical, 1 / 1.5)


def growth():
    """Ten times the size should cost at most ten times as much, so the ratio is 0.1 or more."""
    small, large = linear(10, 344), linear(10, 3448)
    work = f"{large.size():,} gates"
    calls = partial(lower, large), "a tenth", partial(lower, small)
    yield against_ourselves("lowering", work, *calls, 0.08)
    measure = partial(fsm.expressibility, linear(8, 4), seed=0)
    calls = partial(measure, pairs=50_000), "a tenth", measure
    yield against_ourselves("`expressibility`", "50,000 pairs, 8 × 4", *calls, 0.08)


def one_metric():
    """A loop over single points, as natural gradient has, should cost at most three batches."""
    circuit = linear(8, 4)
    points = np.random.default_rng(0).uniform(0, 6, (64, circuit.num_parameters))
    one = partial(fsm.metric_tensor, circuit, points[:1])
    batch = {"a batch of 64": Contender(partial(fsm.metric_tensor, circuit, points), 64)}
    looped = Contender(one, in_a_loop=True)
    yield race("`metric_tensor`", "one metric in a loop, 8 × 4", looped, batch, target=1 / 3)
    yield race("`metric_tensor`", "one metric of a new circuit, 8 × 4", one, batch)


def threads():
    for width, reps, pairs in ((10, 10, 5000), (20, 2, 16)):
        measure = partial(fsm.expressibility, linear(width, reps), pairs=pairs, seed=0)

        def alone(measure=measure):
            with thread_limit(1):
                measure()

        work = f"all cores, {width} × {reps}"
        yield against_ourselves("`expressibility`", work, measure, "one core", alone, 1.7)


def rows():
    yield from other_circuits()
    yield hamiltonian()
    yield from transpiled()
    yield from growth()
    yield from one_metric()
    yield from threads()
