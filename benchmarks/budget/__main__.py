"""What do 600 billed seconds buy? The plan of `minimize` against four tuned optimisers.

python -m benchmarks.budget [--starts 50] [--copies 10]        (COBYLA needs nlopt)
"""

import argparse

import numpy as np

from qiskit_fsmetric.optimize.annealing import AnnealedAdam
from qiskit_fsmetric.optimize.plan import plan_adam
from qiskit_fsmetric.optimize.slopes import local_frequencies
from qiskit_fsmetric.optimize.starts import named_start

from .meter import Device
from .peers import BUDGET, PEERS, best_tuned
from .problems import HELD_OUT, TUNING

RESAMPLES = 2000


def planned(device, starts):
    """The energies after the steps of `minimize(budget=600)`, from all starts at once."""
    plan, slopes = plan_adam(device.planned, local_frequencies(device.program, starts[0]), BUDGET)
    points, state, spent, rule = starts, {}, 0.0, AnnealedAdam(slopes, seed=0)
    for number in range(plan.steps):
        step = plan.next_step(spent)
        meter = device.planned(step.shots)
        spent += slopes.cost(meter, first=not number).seconds
        points = rule.step(meter, points, state, number, step.progress)[1]
    return device.exact(rule.outcome(points, state))


def errors_of(problem, count, copies):
    """For each column of the table, the energies above the best: (starts,)."""
    device = Device(problem, seed=0)
    program, hamiltonian = device.program, problem.hamiltonian
    starts = np.array([named_start(problem.start, program, hamiltonian, k) for k in range(count)])
    energies = {name: best_tuned(name, device, starts)[1] for name in PEERS}
    energies["plan"] = planned(device, starts)
    side_by_side = min(copies, 100 // problem.circuit.num_qubits)
    energies["copies"] = planned(Device(problem, seed=1, copies=side_by_side), starts)
    return {name: values - problem.best for name, values in energies.items()}


def interval(samples):
    """The first sample is the figure itself, and the others are its bootstrap."""
    low, high = np.percentile(samples[1:], [2.5, 97.5])
    return f"{samples[0]:.2g} ({low:.2g}–{high:.2g})"


def main(count, copies):
    rng, ratios = np.random.default_rng(0), {}
    print("| Problem |", " | ".join(PEERS), "| Plan | Ratio | With copies |\n" + "|---" * 8 + "|")
    for name, make in (TUNING | HELD_OUT).items():
        errors = errors_of(make(), count, copies)
        picks = np.vstack([np.arange(count), rng.integers(count, size=(RESAMPLES, count))])
        means = {column: values[picks].mean(axis=1) for column, values in errors.items()}
        rival = means[min(PEERS, key=lambda peer, means=means: means[peer][0])]
        ratios[name] = np.array([means["plan"], means["copies"]]) / rival
        cells = [*(f"{means[peer][0]:.2g}" for peer in PEERS), interval(means["plan"])]
        cells += map(interval, ratios[name])
        print(f"| {name}{' †' * (name in HELD_OUT)} |", " | ".join(cells), "|", flush=True)
    for label, names in ("all", ratios), ("†", HELD_OUT):
        overall = np.exp(np.mean([np.log(ratios[name]) for name in names], axis=0))
        print(f"| Geometric mean, {label} | | | | | |", " | ".join(map(interval, overall)), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=50)
    parser.add_argument("--copies", type=int, default=10)
    arguments = parser.parse_args()
    main(arguments.starts, arguments.copies)
