"""Shots and error of one parameter-shift gradient, against shifting each gate by itself."""

import json
from pathlib import Path

import numpy as np
import rustworkx
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric.execution.evaluators import EngineEvaluator
from qiskit_fsmetric.execution.gate_angles import GateAngles
from qiskit_fsmetric.execution.shift_plan import ShiftPlanner

SHOTS, POINTS = 1024, 12


def ising(width, entanglement):
    terms = [("ZZ", [k, k + 1], -1) for k in range(width - 1)]
    terms += [("X", [k], -1) for k in range(width)]
    circuit = efficient_su2(width, reps=2, entanglement=entanglement)
    return circuit, SparsePauliOp.from_sparse_list(terms, width)


def qaoa(nodes):
    edges = rustworkx.generators.generalized_petersen_graph(nodes // 2, 3).edge_list()
    gamma, beta = ParameterVector("p", 2)
    circuit = QuantumCircuit(nodes)
    circuit.h(range(nodes))
    for edge in edges:
        circuit.rzz(gamma, *edge)
    circuit.rx(2 * beta, range(nodes))
    return circuit, SparsePauliOp.from_sparse_list([("ZZ", edge, 1) for edge in edges], nodes)


def molecule(name):
    molecules = json.loads((Path(__file__).parents[1] / "tests/data/molecules.json").read_text())
    hamiltonian = SparsePauliOp.from_list(molecules[name]["hamiltonian"])
    return efficient_su2(hamiltonian.num_qubits, reps=1), hamiltonian


def compare(name, circuit, observable):
    rows = np.random.default_rng(0).uniform(0, 2 * np.pi, (POINTS, circuit.num_parameters))
    ones, columns = np.ones((POINTS, 1)), range(circuit.num_parameters)
    exact = EngineEvaluator(lower(circuit), [observable]).linearize(rows, columns)[1](ones)

    gates = GateAngles(circuit, placed=False, directory=None)
    plan = ShiftPlanner(gates, [observable], SHOTS, verbatim=True).plan(columns)
    job = fsm.ExactEstimator(shots=SHOTS, seed=0).run(
        [(gates.circuit, observable, plan.angles(rows))]
    )
    one_by_one = plan.assemble(rows, job.result()[0].data.evs)[1](ones)
    shots = plan.circuits * len(observable.group_commuting(qubit_wise=True)) * SHOTS

    layer = fsm.CircuitLayer(circuit, None, observable, shots=SHOTS, seed=0)
    weights = torch.tensor(rows, requires_grad=True)
    layer.expectations(np.empty(0), weights).sum().backward()
    before, after = (
        np.sqrt(((each - exact) ** 2).mean()) for each in (one_by_one, weights.grad.numpy())
    )
    print(f"| {name} | {shots:,} | {layer.cost(1).shots:,} | {before:.2g} | {after:.2g} |")


if __name__ == "__main__":
    print("| Problem | Shots, gate by gate | Shots | Error, gate by gate | Error |")
    print("|---|---|---|---|---|")
    compare("Ising chain, pairwise `efficient_su2(100, reps=2)`", *ising(100, "pairwise"))
    compare("Ising chain, linear `efficient_su2(10, reps=2)`", *ising(10, "linear"))
    compare("Max-Cut QAOA, 100 nodes of degree 3, p = 1", *qaoa(100))
    compare("LiH, `efficient_su2(reps=1)`", *molecule("LiH"))
