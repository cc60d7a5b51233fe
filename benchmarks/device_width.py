"""Gradient variance at the width of a device, with default settings.

python benchmarks/device_width.py
"""

import time

from qiskit import transpile
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeSherbrooke
from wide_models import max_cut

import qiskit_fsmetric as fsm


def show(name, *arguments, **settings):
    start = time.perf_counter()
    result = fsm.gradient_variance(*arguments, seed=0, **settings)
    seconds = time.perf_counter() - start
    retained = result.retained
    share = "" if retained is None else f"{retained:.3f}"
    print(
        f"| {name} | {result.mean:.3g} | {result.stderr / result.mean:.1%} "
        f"| {share} | {result.method} | {result.samples:,} | {seconds:.2f} s |",
        flush=True,
    )


def main():
    fez, sherbrooke = FakeFez(), FakeSherbrooke()
    middle = SparsePauliOp.from_sparse_list([("Z", [50], 1)], 100)
    fsm.gradient_variance(transpile(efficient_su2(2), fez), noise=fez)  # loads the kernels
    for method in ("pauli-paths", "propagation"):
        fsm.gradient_variance(efficient_su2(2), method=method)
    print("| case | mean | standard error | retained | method | samples | time |")
    for reps in (3, 8):
        logical = efficient_su2(100, reps=reps, entanglement="pairwise")
        circuit = transpile(logical, fez, seed_transpiler=0)
        show(f"100 qubits, {reps} reps, ideal", circuit, middle)
        show("the same with noise", circuit, middle, noise=fez)
    logical = efficient_su2(50, reps=2, entanglement="circular")
    circuit = transpile(logical, sherbrooke, optimization_level=3, seed_transpiler=1)
    show("50-qubit ring, logical", logical)
    show("on FakeSherbrooke, level 3", circuit)
    show("the same with noise", circuit, noise=sherbrooke)
    show("100-node QAOA, p = 3, ideal", *max_cut())
    show("the same at small angles", *max_cut(), distribution="small")
    for _ in range(2):
        start = time.perf_counter()
        fsm.analyze(fsm.ansatz.hea_ring(10, 4), fez, seed=0, seed_transpiler=0)
    print(f"A warm report of hea_ring(10, 4): {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
