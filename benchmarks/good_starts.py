"""Do the default optimisers improve on Hartree-Fock under shot noise?

python -m benchmarks.good_starts [--seeds 20]
"""

import argparse

import qiskit_fsmetric as fsm
from tests.molecules import MOLECULES, uccsd

OPTIMIZERS = ("adam", "spsa", "natural-gradient")


def millihartrees(name, optimizer, seeds):
    circuit, hamiltonian = uccsd(name)
    settings = {"optimizer": optimizer, "steps": 20, "shots": 1024}
    ends = [fsm.minimize(circuit, hamiltonian, **settings, seed=seed).x for seed in range(seeds)]
    energies = fsm.ExactEstimator().run([(circuit, hamiltonian, ends)]).result()[0].data.evs
    return 1000 * (energies - MOLECULES[name]["exact"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args().seeds
    print("| Molecule | Hartree-Fock |", " | ".join(OPTIMIZERS), "|\n|---|---|---|---|---|")
    for name in ("H2", "LiH"):
        molecule = MOLECULES[name]
        errors = (millihartrees(name, optimizer, seeds) for optimizer in OPTIMIZERS)
        cells = " | ".join(f"{each.mean():.1f} ({each.max():.1f})" for each in errors)
        print(f"| {name} | {1000 * (molecule['hartree_fock'] - molecule['exact']):.1f} | {cells} |")
