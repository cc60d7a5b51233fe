"""`minimize` on over 100 qubits, by Pauli propagation, from several seeds.

python -m benchmarks.wide_minimize [--seeds 4] [--start pretrained] [--steps 0]
"""

import argparse
import time

import qiskit_fsmetric as fsm

from .wide_models import grid_ising, max_cut

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--start", default="pretrained")
    parser.add_argument("--steps", type=int, default=0)
    arguments = parser.parse_args()
    settings = {"initial_point": arguments.start, "steps": arguments.steps}
    print("| Model | Seed | CPU seconds | End point |\n|---|---|---|---|")
    for name, (circuit, observable), sign in (
        ("12 × 12 Ising", grid_ising(), 1),
        ("QAOA, 100 nodes, p = 3", max_cut(), -1),
    ):
        for seed in range(arguments.seeds):
            began = time.process_time()
            result = fsm.minimize(circuit, sign * observable, **settings, seed=seed)
            value = f"{sign * result.fun:.6g} ± {result.stderr:.1g}"
            print(f"| {name} | {seed} | {time.process_time() - began:.1f} | {value} |", flush=True)
