"""What FakeFez reports after 600 s: `minimize` with everything on, and NFT on a level 3 circuit.

python -m benchmarks.budget.on_fez [--seeds 3]
"""

import argparse

import numpy as np
from qiskit import transpile
from qiskit_ibm_runtime.fake_provider import FakeFez

import qiskit_fsmetric as fsm

from .problems import TUNING

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds, backend = range(parser.parse_args().seeds), FakeFez()
    print("| Problem | Level 3 and NFT | Plan | Ratio |\n|---|---|---|---|")
    for name in ("Ising, 5 qubits", "Heisenberg, 5 qubits"):
        circuit, hamiltonian, best, start = TUNING[name]()
        errors = []
        for seed in seeds:
            common = {"backend": backend, "budget": 600, "initial_point": start, "seed": seed}
            plain = transpile(circuit, backend, optimization_level=3, seed_transpiler=seed)
            usual = fsm.minimize(plain, hamiltonian, optimizer="nft", shots=512, copies=1, **common)
            errors.append(
                [usual.fun - best, fsm.minimize(circuit, hamiltonian, **common).fun - best]
            )
        theirs, ours = np.mean(errors, axis=0)
        print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |", flush=True)
