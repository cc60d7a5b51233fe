import gc

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2
from qiskit.primitives import BaseEstimatorV2, StatevectorEstimator
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from qiskit_aer.primitives import EstimatorV2 as AerEstimator
from qiskit_ibm_runtime.fake_provider import FakeSherbrooke

from qiskit_fsmetric import ExactEstimator, InputError
from qiskit_fsmetric.execution import compiled
from tests.examples import ANSATZ, ISING, OBSERVABLES, awkward_circuit

RNG = np.random.default_rng(0)


def evs(estimator, *pub, **options):
    return estimator.run([pub], **options).result()[0].data.evs


def one_rotation():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("a"), 0)
    return circuit


@pytest.mark.parametrize(
    ("observables", "shape"),
    [
        ("XYZ", ()),
        (OBSERVABLES, ()),
        (OBSERVABLES, (2,)),
        (OBSERVABLES, (3, 1)),
        ([[each] for each in OBSERVABLES], (3,)),
        ({"ZZI": 2.0, "IXX": -1.0}, (2, 2)),
        ([SparsePauliOp("ZXZ", k + 1.0) for k in range(70)], (70,)),
    ],
)
def test_broadcasting_matches_statevector_estimator(observables, shape):
    circuit, _ = awkward_circuit()
    values = RNG.normal(size=(*shape, 4))
    ours = ExactEstimator().run([(circuit, observables, values)]).result()[0]
    theirs = StatevectorEstimator().run([(circuit, observables, values)]).result()[0]
    assert ours.data.shape == ours.data.evs.shape == ours.data.stds.shape == theirs.data.shape
    np.testing.assert_allclose(ours.data.evs, theirs.data.evs, atol=1e-12)
    assert ours.metadata == theirs.metadata


def test_agrees_with_aer_on_a_sweep():
    pub = efficient_su2(3, reps=2), OBSERVABLES, RNG.normal(size=(5, 1, 18))
    np.testing.assert_allclose(evs(ExactEstimator(), *pub), evs(AerEstimator(), *pub), atol=1e-12)


def test_every_form_of_values():
    estimator, circuit = ExactEstimator(), one_rotation()
    assert isinstance(estimator, BaseEstimatorV2)
    for values in ([1.0, 2.0], [[1.0], [2.0]], {"a": [1.0, 2.0]}):
        np.testing.assert_allclose(evs(estimator, circuit, "Z", values), np.cos([1, 2]))
    bound = circuit.assign_parameters([1.0])
    assert evs(estimator, bound, "X") == pytest.approx(np.sin(1))
    assert evs(estimator, bound, SparseObservable("0")) == pytest.approx(np.cos(0.5) ** 2)
    assert evs(estimator, circuit, "Z", np.empty((0, 1))).shape == (0,)


def test_a_laid_out_circuit_is_read_on_its_wires():
    isa = transpile(ANSATZ, FakeSherbrooke(), initial_layout=[40, 41], seed_transpiler=0)
    values = RNG.normal(size=4)
    mapped = evs(ExactEstimator(), isa, ISING.apply_layout(isa.layout), values)
    assert mapped == pytest.approx(evs(StatevectorEstimator(), ANSATZ, ISING, values))
    with pytest.raises(InputError, match="apply_layout"):
        evs(ExactEstimator(), isa, ISING, values)


def test_precision_is_fresh_gaussian_noise():
    estimator, pub = ExactEstimator(seed=1), (one_rotation(), "Z", np.zeros((4000, 1)))
    first, second = estimator.run([pub, (*pub, 0.5)], precision=0.1).result()
    assert first.data.evs.std() == pytest.approx(0.1, rel=0.05)
    assert second.data.evs.std() == pytest.approx(0.5, rel=0.05)
    assert abs(np.corrcoef(first.data.evs, second.data.evs)[0, 1]) < 0.06
    np.testing.assert_array_equal(evs(ExactEstimator(seed=1), *pub, precision=0.1), first.data.evs)


def test_shots_have_the_binomial_variance():
    pub = one_rotation(), SparsePauliOp(["Z", "I"], [2, 1]), np.ones((4000, 1))
    data = ExactEstimator(shots=100, seed=1).run([pub]).result()[0].data
    assert data.evs.mean() == pytest.approx(2 * np.cos(1) + 1, abs=0.012)
    assert [data.evs.std(), data.stds.mean()] == pytest.approx([0.2 * np.sin(1)] * 2, rel=0.05)


def test_edits_between_calls_are_seen():
    estimator, circuit, observable = ExactEstimator(), one_rotation(), SparsePauliOp("Z")
    assert evs(estimator, circuit, observable, [1.0]) == pytest.approx(np.cos(1))
    circuit.x(0)
    assert evs(estimator, circuit, observable, [1.0]) == pytest.approx(-np.cos(1))
    observable.coeffs[0] = 3
    assert evs(estimator, circuit, observable, [1.0]) == pytest.approx(-3 * np.cos(1))
    circuit.assign_parameters([Parameter("b") * 2], inplace=True)
    assert evs(estimator, circuit, observable, [1.0]) == pytest.approx(-3 * np.cos(2))


def test_a_dropped_circuit_is_forgotten():
    circuit = one_rotation()
    evs(ExactEstimator(), circuit, "Z", [1.0])
    key = id(circuit)
    assert key in compiled._kept
    del circuit
    gc.collect()
    assert key not in compiled._kept


@pytest.mark.parametrize(
    ("pub", "message"),
    [
        ((ANSATZ, ISING, [0, 0, 0]), "valid PUB"),
        ((ANSATZ, ISING, [0, 0, 0, np.nan]), "finite"),
        ((ANSATZ, 1j * ISING, np.zeros(4)), "Hermitian"),
        ((ANSATZ, SparsePauliOp("ZZ", np.nan), np.zeros(4)), "finite|valid PUB"),
        ((ANSATZ, [ISING] * 2, np.zeros((3, 4))), "broadcast"),
        ((ANSATZ, ISING, np.zeros(4), -1), "precision"),
        (ANSATZ, "valid PUB"),
    ],
)
def test_bad_pubs(pub, message):
    with pytest.raises(InputError, match=message):
        ExactEstimator().run([pub])
