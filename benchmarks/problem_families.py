"""Starts for held-out members of two families: `python benchmarks/problem_families.py [FAMILY]`.

For each kind of start: the mean energy above the exact ground state, at once and after 30 steps
of Adam on exact gradients, and the median log κ. Ranges are over three seeds.
"""

import sys

import numpy as np
import rustworkx
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric.sculpture.family import Family

TRAIN, HELD_OUT, SEEDS = 200, 20, range(3)


def chains(rng):
    """Six spins, XX + YY + Δ·ZZ + h·Z + g·X. Only the observable depends on (Δ, h, g)."""

    def hamiltonian(x):
        bonds = [
            (p, [q, q + 1], c) for q in range(5) for p, c in (("XX", 1), ("YY", 1), ("ZZ", x[0]))
        ]
        fields = [(p, [q], c) for q in range(6) for p, c in (("Z", x[1]), ("X", x[2]))]
        return SparsePauliOp.from_sparse_list(bonds + fields, 6)

    features = rng.uniform([0, 0, 0], [2, 2, 2], (TRAIN + HELD_OUT, 3))
    return efficient_su2(6, reps=3), (), hamiltonian, features


def graphs(rng):
    """Max-Cut on a cube with random edge weights, which are inputs of a QAOA circuit with p = 3."""
    path = rustworkx.generators.path_graph(2)
    square = rustworkx.cartesian_product(path, path)[0]
    edges = list(rustworkx.cartesian_product(square, path)[0].edge_list())
    weights, circuit = ParameterVector("w", len(edges)), QuantumCircuit(8)
    circuit.h(range(8))
    for gamma, beta in zip(ParameterVector("γ", 3), ParameterVector("β", 3), strict=True):
        for weight, edge in zip(weights, edges, strict=True):
            circuit.rzz(gamma * weight, *edge)
        circuit.rx(beta, range(8))

    def hamiltonian(x):
        return SparsePauliOp.from_sparse_list(
            [("ZZ", e, w) for e, w in zip(edges, x, strict=True)], 8
        )

    return circuit, weights, hamiltonian, rng.uniform(-1, 1, (TRAIN + HELD_OUT, len(edges)))


def starts(model, hamiltonian, train, held_out, rng):
    """Yield a name and whole parameter rows."""

    def fitted(rows, **options):
        model.fit(rows, observable=hamiltonian, **options)
        return model.values(held_out)

    task = fitted(train, conditioning_weight=0)
    angles, size = task[:, model.split.input_columns], (len(held_out), len(model.weights))
    yield "uniform", model.split.rows(angles, rng.uniform(0, 2 * np.pi, size))
    if model.inputs:
        model.fit(train)
        yield "conditioning alone", model.values(held_out)
    else:
        yield (
            "conditioning alone",
            np.tile(fsm.sculpt(model.circuit, seed=model.seed).values, (size[0], 1)),
        )
    yield "one member's optimum", fitted(train, conditioning_weight=0, learning_rate=1e-12)
    yield "task alone", task
    yield "task and conditioning", fitted(train)
    yield "ten times the conditioning", fitted(train, conditioning_weight=1e-2)


def descend(family, rows, columns, steps=30):
    """Return the energies before and after Adam, at a rate that falls from 0.1."""
    members, weights = np.arange(len(rows)), torch.tensor(rows[:, columns])
    adam, rows, energies = torch.optim.Adam([weights]), rows.copy(), []
    for step in range(steps + 1):
        rows[:, columns] = weights.numpy()
        values, gradients = family.energies(members, rows)
        energies.append(values)
        adam.param_groups[0]["lr"] = 0.1 * (1 - step / steps)
        weights.grad = torch.from_numpy(gradients[:, columns])
        adam.step()
    return energies[0], energies[-1]


def run(build):
    table = {}
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        circuit, inputs, hamiltonian, features = build(rng)
        train, held_out = features[:TRAIN], features[TRAIN:]
        ground = np.array([np.linalg.eigvalsh(hamiltonian(x).to_matrix())[0] for x in held_out])
        family = Family(lower(circuit), hamiltonian, held_out)
        model = fsm.Sculpture(circuit, inputs, scaling=None if inputs else "minmax", seed=seed)
        for name, rows in starts(model, hamiltonian, train, held_out, rng):
            errors = [
                (e - ground).mean() for e in descend(family, rows, model.split.weight_columns)
            ]
            log_kappa = np.median(fsm.conditioning(circuit, rows, wrt=model.weights).log_kappa)
            table.setdefault(name, []).append([*errors, log_kappa])
    print(f"\n{build.__name__}: error at the start, after 30 steps, log κ")
    for name, figures in table.items():
        low, high = np.min(figures, axis=0), np.max(figures, axis=0)
        print(f"{name:28}", *(f"{a:7.2f}-{b:<7.2f}" for a, b in zip(low, high, strict=True)))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("chains", "graphs"):
        run({"chains": chains, "graphs": graphs}[name])
