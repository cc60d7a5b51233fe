"""How well error bars cover the exact value, and how much twirling moves the noisy variance.

python benchmarks/noise_accuracy.py [coverage | twirling]
"""

import sys

import numpy as np
from qiskit import transpile
from qiskit.circuit.library import efficient_su2, real_amplitudes
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import QubitProperties
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeSherbrooke

import qiskit_fsmetric as fsm
from qiskit_fsmetric._noise.channels import circuit_channels
from qiskit_fsmetric._noise.sites import lower_with_noise
from qiskit_fsmetric._noise.source import noise_source

RUNS = 200


def coverage():
    """Each run against a far longer one by Pauli paths, which the tests hold against Aer."""
    fez = FakeFez()
    ring = fsm.ansatz.hea_ring(6, 2)
    routed = transpile(ring, fez, seed_transpiler=0)
    middle = SparsePauliOp.from_sparse_list([("Z", [20], 1)], 40)
    deep = efficient_su2(40, reps=8, entanglement="pairwise")
    product = real_amplitudes(12, reps=0)
    cases = [
        ("6-qubit ring", ring, None, None, "statevector", 1024),
        ("RY on 12 qubits, Z on all", product, "Z" * 12, None, "statevector", 1024),
        ("6-qubit ring on FakeFez", routed, None, fez, "statevector", 512),
        ("6-qubit ring on FakeFez", routed, None, fez, "pauli-paths", 2048),
        ("12-qubit ring, 4 reps", fsm.ansatz.hea_ring(12, 4), None, None, "pauli-paths", 16_384),
        ("40 qubits, 8 reps", deep, middle, None, "pauli-paths", 16_384),
    ]
    print("| circuit | method | samples | error bar | within 1σ | within 2σ | bounds |")
    for name, circuit, observable, noise, method, samples in cases:
        exact = fsm.gradient_variance(
            circuit, observable, noise=noise, method="pauli-paths", samples=1 << 21, seed=RUNS
        )
        results = [
            fsm.gradient_variance(
                circuit, observable, noise=noise, method=method, samples=samples, seed=seed
            )
            for seed in range(RUNS)
        ]
        resolved = [result for result in results if not result.upper_bound]
        errors = np.array([np.hypot(result.stderr, exact.stderr) for result in resolved])
        misses = np.abs([result.mean - exact.mean for result in resolved]) / errors
        print(
            f"| {name} | {method} | {samples:,} | {np.median(errors) / exact.mean:.0%} "
            f"| {(misses < 1).mean():.0%} | {(misses < 2).mean():.0%} | {RUNS - len(resolved)} |",
            flush=True,
        )


def twirling():
    """`retained` by twirled paths against sampled errors, which are not twirled at this size."""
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
        figures = " | ".join(f"{r.retained:.4f} ± {r.retained_stderr:.4f}" for r in results)
        label = f"{t2 * 1e6:.0f} µs" if t2 else "as reported"
        print(f"| {label} | {tilt(circuit):.2f} | {figures} |", flush=True)


if __name__ == "__main__":
    for experiment in (coverage, twirling):
        if experiment.__name__ in sys.argv[1:] or not sys.argv[1:]:
            experiment()
