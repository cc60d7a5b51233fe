"""How well error bars cover the exact value, and what twirling, drift and truncation change.

python benchmarks/noise_accuracy.py [coverage | twirling | drift | truncation]
"""

import sys

import numpy as np
from qiskit import transpile
from qiskit.circuit.library import efficient_su2, real_amplitudes
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from qiskit.transpiler import QubitProperties
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2, FakeSherbrooke
from wide_models import grid_ising, max_cut

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower, wire_observable
from qiskit_fsmetric._noise.channels import circuit_channels
from qiskit_fsmetric._noise.sites import lower_with_noise
from qiskit_fsmetric._noise.source import noise_source
from qiskit_fsmetric._sim import propagated_gradients, simulator
from qiskit_fsmetric.measures import retained_text
from qiskit_fsmetric.measures.sampling import Sampler
from qiskit_fsmetric.measures.variance.by_trellis import exact_moments
from qiskit_fsmetric.measures.variance.problem import VarianceProblem

RUNS = 100


def coverage_cases():
    """Name, circuit, options and the exact total variance."""
    for width, counts in ((2, [8, 32]), (6, [64, 256]), (12, [256, 2048])):
        options = {"observable": "Z" * width, "distribution": (0, np.pi)}
        for samples in counts:
            name, circuit = f"RY on {width} qubits, Z on all", real_amplitudes(width, reps=0)
            yield name, circuit, {**options, "samples": samples}, width / 2**width
    projector = {"observable": SparseObservable("0" * 8), "method": "statevector", "samples": 2048}
    yield "RY on 8 qubits, a projector", real_amplitudes(8, reps=0), projector, (3 / 8) ** 7
    for width, reps in ((12, 4), (18, 4), (24, 4), (24, 5), (36, 3)):
        ring = fsm.ansatz.hea_ring(width, reps)
        options = {"method": "pauli-paths", "samples": 16_384}
        yield f"{width}-qubit ring, {reps} reps", ring, options, summed_over_paths(ring)
    fez = FakeFez().target
    routed = transpile(fsm.ansatz.hea_ring(6, 2), target=fez, seed_transpiler=0)
    # A far longer run by Pauli paths, which the tests hold against Aer.
    exact = fsm.gradient_variance(routed, noise=fez, samples=1 << 21, seed=RUNS).total
    for method, samples in (("statevector", 32), ("statevector", 256), ("pauli-paths", 2048)):
        options = {"noise": fez, "method": method, "samples": samples}
        yield "6-qubit ring on FakeFez", routed, options, exact


def summed_over_paths(circuit):
    program = lower(circuit)
    columns, sampler = np.arange(circuit.num_parameters), Sampler(program.parameters)
    problem = VarianceProblem.of(program, wire_observable(program, None), columns, sampler)
    return exact_moments(program, problem.rotations, problem.groups)[1].sum()


def coverage():
    """How often error bars and bounds hold, over seeds."""
    print("| circuit | method | samples | error bars | within 2σ | bounds | that hold |")
    for name, circuit, options, exact in coverage_cases():
        results = [fsm.gradient_variance(circuit, seed=seed, **options) for seed in range(RUNS)]
        bars = [abs(r.total - exact) <= 2 * r.total_stderr for r in results if not r.upper_bound]
        bounds = [r.total >= exact for r in results if r.upper_bound]
        counts = " | ".join(f"{len(claims)} | {sum(claims)}" for claims in (bars, bounds))
        print(f"| {name} | {results[0].method} | {options['samples']:,} | {counts} |", flush=True)


def twirling():
    """`retained` by twirled paths against the density matrix."""
    target = FakeSherbrooke().target
    observable = SparsePauliOp.from_sparse_list([("Z", [q], 1) for q in range(6)], 6)
    ansatz = efficient_su2(6, reps=2, entanglement="circular")
    circuits = [
        transpile(ansatz, target=target, optimization_level=3, seed_transpiler=seed)
        for seed in range(12)
    ]

    def tilt(circuit):
        return lower_with_noise(circuit, circuit_channels(circuit, noise_source(target)))[1].tilt

    print("| T2 | tilt | paths | statevector |")
    for t2 in (None, 30e-6, 10e-6, 3e-6):
        if t2:
            target.qubit_properties = [QubitProperties(q.t1, t2) for q in target.qubit_properties]
        circuit = max(circuits, key=tilt)
        results = (
            fsm.gradient_variance(
                circuit, observable, noise=target, method=method, samples=samples, seed=0
            )
            for method, samples in [("pauli-paths", 1 << 19), ("statevector", 1 << 16)]
        )
        figures = " | ".join(retained_text(r) for r in results)
        label = f"{t2 * 1e6:.0f} µs" if t2 else "as reported"
        print(f"| {label} | {tilt(circuit):.2f} | {figures} |", flush=True)


def drift():
    """`retained` of ΣZZ at uniform angles: by paths, which lack drift, and exactly."""
    print("| device | circuit | paths | full model |")
    for backend, reps in (
        (FakeFez(), 2),
        (FakeSherbrooke(), 2),
        *((FakeManilaV2(), r) for r in (2, 6)),
    ):
        circuit = transpile(fsm.ansatz.hea_ring(5, reps), backend, seed_transpiler=0)
        chain = SparsePauliOp.from_sparse_list([("ZZ", [q, q + 1], 1) for q in range(4)], 5)
        settings = {"noise": backend, "observable_layout": "logical", "seed": 0}
        results = (
            fsm.gradient_variance(circuit, chain, method=method, **settings)
            for method in ("pauli-paths", "statevector")
        )
        figures = " | ".join(map(retained_text, results))
        print(f"| {backend.name} | hea_ring(5, {reps}) | {figures} |", flush=True)


def truncation():
    """Whether twice the error of a propagated mean square covers the statevector's."""
    ring = fsm.ansatz.hea_ring(10, 3), SparsePauliOp(["I" * 8 + "ZZ", "XX" + "I" * 8])
    misses = []
    for circuit, observable in (max_cut(12, 3), max_cut(10, 5), grid_ising(3, 4), ring):
        program, columns = lower(circuit), np.arange(circuit.num_parameters)
        exact = simulator(program).expectations([observable])
        for distribution in ("uniform", "small", (-0.4, 0.4), (0.3, 0.5), (0.7, 0.7)):
            rows = Sampler(program.parameters, distribution, 0).rows(0, 128)
            truth = np.square(exact.gradients(rows)).sum(axis=1).mean()
            for effort in (2e6, 1e7, 5e7, 3e8):
                try:
                    found = propagated_gradients(program, observable, rows, columns, effort)
                except fsm.LimitError:
                    continue
                value = np.square(found.gradients(rows)).sum(axis=1).mean()
                if 0 < found.truncation.relative <= 0.3:
                    misses.append(abs(value - truth) / found.truncation.mean_square)
    print(
        f"{np.mean(np.array(misses) <= 2):.0%} of {len(misses)} resolved cases lie within 2 errors."
    )
    print(f"The median miss is {np.median(misses):.2f} errors, and the worst {max(misses):.2f}.")


if __name__ == "__main__":
    for experiment in (coverage, twirling, drift, truncation):
        if experiment.__name__ in sys.argv[1:] or not sys.argv[1:]:
            experiment()
