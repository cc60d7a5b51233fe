"""Does a sculpted start help VQE? Compares starts under three optimisers.

    python benchmarks/starts.py [--starts 200] [--out starts-study]

Finished pieces are kept in the output directory, so the command can be interrupted and repeated.
"""

import argparse

import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric.study.directory import StudyDirectory
from qiskit_fsmetric.study.jobs import Job, JobKind
from qiskit_fsmetric.study.runner import run_jobs

QUBITS, REPS, PIECE = 6, 2, 5
STEPS = (0, 10, 30, 100)
STARTS = ("uniform", "small", "conditioned", "sculpted")
OPTIMIZERS = {
    "Adam": {"optimizer": "adam", "steps": 100},
    "natural gradient": {"optimizer": "natural-gradient", "steps": 30},
    "natural gradient, 1,000 shots": {"optimizer": "natural-gradient", "steps": 30, "shots": 1000},
}


def hamiltonians():
    sites, bonds = [[i] for i in range(QUBITS)], [[i, i + 1] for i in range(QUBITS - 1)]
    rng = np.random.default_rng(0)
    terms = {
        "Ising": [("ZZ", bond, -1) for bond in bonds] + [("X", site, -1) for site in sites],
        "Heisenberg": [(axis * 2, bond, 1) for axis in "XYZ" for bond in bonds],
        "random chain": [
            (a + b, bond, rng.normal()) for a in "XYZ" for b in "XYZ" for bond in bonds
        ],
    }
    return {name: SparsePauliOp.from_sparse_list(own, QUBITS) for name, own in terms.items()}


def errors(circuit, hamiltonian, start, settings, seed):
    """The exact energy above the ground state at each of STEPS that the run reaches."""
    points = []
    result = fsm.minimize(
        circuit,
        hamiltonian,
        initial_point=start,
        callback=lambda step: points.append(step.x),
        seed=seed,
        **settings,
    )
    chosen = np.array([[result.initial_point, *points][s] for s in STEPS if s <= result.nit])
    energies = fsm.ExactEstimator().run([(circuit, hamiltonian, chosen)]).result()[0].data.evs
    return (energies - np.linalg.eigvalsh(hamiltonian.to_matrix())[0]).tolist()


def piece(circuit, problems, optimizers, seeds):
    found = {}
    for seed in seeds:
        conditioned = fsm.sculpt(circuit, seed=seed).values
        for problem, hamiltonian in problems.items():
            sculpted = fsm.minimize(
                circuit, hamiltonian, initial_point="sculpted", steps=0, seed=seed
            )
            starts = ("uniform", "small", conditioned, sculpted.x)
            for name, start in zip(STARTS, starts, strict=True):
                for optimizer, settings in optimizers.items():
                    runs = found.setdefault(f"{problem}/{optimizer}/{name}", [])
                    runs.append(errors(circuit, hamiltonian, start, settings, seed))
    return found


def ratio(errors, uniform):
    """The ratio of mean errors, with a 95% bootstrap interval over seeds."""
    draws = np.random.default_rng(0).integers(len(errors), size=(4000, len(errors)))
    low, high = np.quantile(errors[draws].mean(1) / uniform[draws].mean(1), [0.025, 0.975])
    return f"{errors.mean() / uniform.mean():.2f} ({low:.2f}–{high:.2f})"


def print_tables(pieces):
    runs = {key: np.concatenate([found[key] for found in pieces]) for key in pieces[0]}
    for problem in hamiltonians():
        lowest = min(own.min() for key, own in runs.items() if key.startswith(problem))
        print(f"{problem}: the lowest error of any run is {lowest:.3f}")
    for column, step in enumerate(STEPS):
        print(f"\nStep {step}: mean error of uniform starts, and the others' as a share of it\n")
        print("| Hamiltonian | Optimiser |", " | ".join(STARTS), "|\n" + "|---" * 6 + "|")
        for problem in hamiltonians():
            for optimizer, settings in OPTIMIZERS.items():
                if step <= settings["steps"]:
                    uniform, *others = (
                        runs[f"{problem}/{optimizer}/{s}"][:, column] for s in STARTS
                    )
                    cells = [f"{uniform.mean():.3f}", *(ratio(own, uniform) for own in others)]
                    print(f"| {problem} | {optimizer} |", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--starts", type=int, default=200)
    parser.add_argument("--out", default="starts-study")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    shared = {
        "circuit": efficient_su2(QUBITS, reps=REPS, entanglement="linear"),
        "problems": hamiltonians(),
        "optimizers": OPTIMIZERS,
    }
    seeds = list(range(arguments.starts))
    jobs = [
        Job(
            JobKind(piece, "starts"),
            {**shared, "seeds": seeds[first : first + PIECE]},
            f"seeds from {first}",
        )
        for first in seeds[::PIECE]
    ]
    directory = StudyDirectory(arguments.out, kind="starts", outputs=[])
    outcomes = run_jobs(jobs, directory, workers=arguments.workers, description="Starts")
    if failures := [outcome.error for outcome in outcomes if outcome.error]:
        raise SystemExit(failures[0])
    print_tables([outcome.result for outcome in outcomes])


if __name__ == "__main__":
    main()
