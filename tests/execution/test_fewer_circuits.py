"""Gates shifted together, rules for shared parameters, and shots by weight."""

import json
from pathlib import Path

import numpy as np
import pytest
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
from tests.cloud import Cloud, decode


class Outside:
    """An exact estimator that the package does not recognise."""

    def run(self, pubs, precision=None):
        return fsm.ExactEstimator().run(pubs)


def ising(width):
    couplings = [("ZZ", [k, k + 1], -1) for k in range(width - 1)]
    return SparsePauliOp.from_sparse_list(couplings + [("X", [k], -1) for k in range(width)], width)


def qaoa(nodes, weighted=False):
    edges = rustworkx.generators.generalized_petersen_graph(nodes // 2, 3).edge_list()
    weights = np.random.default_rng(0).uniform(0.5, 1, len(edges)) if weighted else [1] * len(edges)
    gamma, beta = ParameterVector("p", 2)
    circuit = QuantumCircuit(nodes)
    circuit.h(range(nodes))
    for edge, weight in zip(edges, weights, strict=True):
        circuit.rzz(weight * gamma, *edge)
    circuit.rx(2 * beta, range(nodes))
    terms = [("ZZ", edge, weight) for edge, weight in zip(edges, weights, strict=True)]
    return circuit, SparsePauliOp.from_sparse_list(terms, nodes)


def planner(circuit, observables, shots=None, **options):
    gates = GateAngles(circuit, placed=False, directory=None)
    return gates, ShiftPlanner(gates, observables, shots, **options)


def noiseless_gradient(gates, planner, plan, point):
    """Carry a plan out on the engine, as a rehearsal would."""
    readout, angles = planner.readouts.of(plan.sums), plan.angles(point[None])
    sent = [planner.readouts.sent[k] for k in readout.batches[0].observables]
    table = EngineEvaluator(lower(gates.circuit), sent).values(angles)
    return plan.assemble(point[None], readout.sums([table]))[1](np.ones((1, 1)))[0]


def adjoint(circuit, observable, point):
    return EngineEvaluator(lower(circuit), [observable]).descent(point, None)[1]


def test_a_hundred_qubits_take_a_fifteenth_of_the_circuits():
    circuit, chain = efficient_su2(100, reps=2, entanglement="pairwise"), ising(100)
    point = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    layer = fsm.CircuitLayer(circuit, None, chain, initial_weights=point, estimator=Outside())
    one_by_one = planner(circuit, [chain], verbatim=True)[1].plan(range(600)).circuits
    assert 15 * layer.cost(1).circuits <= 2 * one_by_one  # Two bases.
    layer().backward()
    np.testing.assert_allclose(layer.weight.grad, adjoint(circuit, chain, point), atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_random_circuits_have_the_adjoint_jacobian_in_no_more_circuits(seed):
    rng, width = np.random.default_rng(seed), 7
    p = ParameterVector("p", 6)
    angles = [*p, p[0], p[0], -p[0], 2 * p[1], p[2] + p[3], p[4] * p[5], p[3].sin()]
    circuit = QuantumCircuit(width)
    circuit.h(rng.choice(width, 3, replace=False))
    for index in rng.permutation(len(angles)):
        wire, name = rng.integers(width - 1), rng.choice(["rx", "ry", "rz", "rzz", "cry"])
        getattr(circuit, name)(angles[index], *range(wire, wire + len(name) - 1))
        if rng.random() < 0.3:
            circuit.cx(wire + 1, wire)
    observables = [
        SparsePauliOp.from_sparse_list(
            [("", [], 3)]
            + [("".join(rng.choice(list("XYZ"), 2)), [k, k + 1], rng.normal()) for k in range(6)],
            width,
        ),
        ising(width),
    ]
    x = torch.tensor(rng.normal(size=(2, 1)))
    results = []
    for estimator in (None, Outside()):
        layer = fsm.CircuitLayer(circuit, p[5], observables, seed=0, estimator=estimator)
        weights = torch.linspace(-2, 2, 5, dtype=torch.float64)
        results.append(torch.autograd.functional.jacobian(layer.expectations, (x, weights)))
    torch.testing.assert_close(*results)
    new, old = (planner(circuit, observables, verbatim=v)[1].plan(range(6)) for v in (False, True))
    assert new.circuits <= old.circuits


def test_equal_slopes_have_an_exact_rule():
    circuit, cut = qaoa(100)
    gates, own = planner(circuit, [cut])
    point = np.array([0.7, -0.3])
    # An edge sees 5 of the couplings and 2 of the mixers.
    assert own.plan([0, 1]).circuits <= 1 + 2 * (5 + 2)
    for plan in (own.plan([0, 1]), own.plan([0, 1], shared_rules=False)):
        gradient = noiseless_gradient(gates, own, plan, point)
        np.testing.assert_allclose(gradient, adjoint(circuit, cut, point), atol=1e-9)


def test_an_inexact_rule_errs_less_than_shifting_each_gate():
    circuit, cut = qaoa(100, weighted=True)
    point, shots = np.array([0.7, -0.3]), 256
    exact = adjoint(circuit, cut, point)
    gates, own = planner(circuit, [cut], shots)
    plan = own.plan([0, 1])
    assert plan.circuits < planner(circuit, [cut])[1].plan([0, 1]).circuits
    slopes = gates.angles.jacobian(point)
    one_by_one = np.sqrt((np.abs(cut.coeffs) ** 2).sum() / shots * (slopes**2).sum(axis=0) / 2)
    assert (np.abs(noiseless_gradient(gates, own, plan, point) - exact) < one_by_one / 2).all()
    layer = fsm.CircuitLayer(circuit, None, cut, shots=shots, seed=0)
    weights = torch.tensor(point).repeat(100, 1).requires_grad_()
    layer.expectations(np.empty(0), weights).sum().backward()
    assert (np.sqrt(((weights.grad.numpy() - exact) ** 2).mean(axis=0)) < one_by_one).all()


def test_shots_follow_the_weights_of_a_molecule_s_bases():
    molecules = json.loads((Path(__file__).parents[1] / "data" / "molecules.json").read_text())
    hamiltonian = SparsePauliOp.from_list(molecules["H2"]["hamiltonian"])
    circuit = efficient_su2(hamiltonian.num_qubits, reps=1)
    point = np.random.default_rng(0).uniform(0, 2 * np.pi, circuit.num_parameters)
    exact = adjoint(circuit, hamiltonian, point)
    layer = fsm.CircuitLayer(circuit, None, hamiltonian, shots=1024, seed=0)
    gates, plain = planner(circuit, [hamiltonian], verbatim=True)
    plan, rows = plain.plan(range(len(point))), np.tile(point, (100, 1))
    assert layer.cost(1).shots <= plan.circuits * len(hamiltonian.group_commuting(True)) * 1024

    pub = (gates.circuit, hamiltonian, plan.angles(rows))
    table = fsm.ExactEstimator(shots=1024, seed=0).run([pub]).result()[0].data.evs
    equal = plan.assemble(rows, table)[1](np.ones((100, 1)))
    weights = torch.tensor(rows, requires_grad=True)
    layer.expectations(np.empty(0), weights).sum().backward()
    errors = [((each - exact) ** 2).mean() for each in (weights.grad.numpy(), equal)]
    assert errors[0] < 0.7 * errors[1]

    options = {"optimizer": "natural-gradient", "initial_point": point, "seed": 0}
    result = fsm.minimize(circuit, hamiltonian, shots=1024, steps=5, **options)
    assert result.fun < result.history[0]


def test_ibm_s_client_sends_the_stated_shots_and_returns_the_gradient(monkeypatch, tmp_path):
    cloud = Cloud(monkeypatch)
    circuit = QuantumCircuit(2)
    for wire, angle in enumerate(ParameterVector("p", 2)):
        circuit.ry(angle, wire)
    observable = SparsePauliOp.from_list([("ZI", 1), ("IZ", -1), ("XI", 0.1), ("IY", 0.1)])
    observable += SparsePauliOp(["YI", "IX"], [0.05, 0.05])
    point, backend = np.array([0.9, 2.0]), cloud.service().backend("ibm_a")
    options = {"backend": backend, "shots": 1024, "checkpoint": tmp_path}
    layer = fsm.CircuitLayer(circuit, None, observable, initial_weights=point, **options)
    layer().backward()
    np.testing.assert_allclose(layer.weight.grad, adjoint(circuit, observable, point), atol=0.08)
    (program,) = map(decode, cloud.jobs)
    sent = program.shots * sum(np.prod(item.shape) for item in program.items)
    # Three circuits in three bases, and a calibration at a quarter of the shots.
    assert sent == layer.cost(1).shots == 3 * 3 * 1024 + 256
