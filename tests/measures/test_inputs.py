"""`inputs=` and the short forms of `distribution`."""

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.circuit.library import real_amplitudes, zz_feature_map

import qiskit_fsmetric as fsm
from qiskit_fsmetric._util.limits import work_limit

FEATURES, ANSATZ = zz_feature_map(2), real_amplitudes(2, reps=1)
MODEL = FEATURES.compose(ANSATZ)
X, WEIGHTS = tuple(FEATURES.parameters), tuple(ANSATZ.parameters)
DATA = np.random.default_rng(0).uniform(0, 1, (20, 2))
FIGURES = {
    fsm.gradient_variance: "total",
    fsm.conditioning: "log_kappa",
    fsm.expressibility: "kl",
    fsm.entangling_capability: "mean",
}


@pytest.mark.parametrize("measure", FIGURES)
def test_every_way_to_give_data_is_the_long_form(measure):
    def figure(**options):
        return getattr(measure(MODEL, seed=0, **options), FIGURES[measure])

    expected = figure(wrt=WEIGHTS, distribution={X: DATA, WEIGHTS: (-0.1, 0.1)})
    assert expected == figure(inputs=(FEATURES.parameters, DATA), distribution="small")
    assert expected == figure(inputs=[X, pd.DataFrame(DATA)], distribution=(-0.1, 0.1))
    assert expected == figure(inputs={X: DATA.tolist()}, distribution="small")
    assert expected == figure(distribution={X: DATA, WEIGHTS: "small"})
    assert figure(wrt=WEIGHTS) == figure(inputs=FEATURES.parameters, distribution="uniform")


def test_rows_for_every_parameter_are_points_and_not_data():
    result = fsm.gradient_variance(MODEL, distribution={X + WEIGHTS: np.ones((3, 6))}, seed=0)
    assert len(result.parameters) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": X, "wrt": X[:1]}, "both wrt and inputs"),
        ({"inputs": X + WEIGHTS}, "nothing is left"),
        ({"inputs": X + X}, "twice"),
        ({"inputs": Parameter("y")}, "not in the circuit"),
        ({"inputs": DATA}, "takes Parameters"),
        ({"inputs": (X, DATA.T)}, r"\(rows, 2\)"),
        ({"inputs": (X, DATA), "distribution": {X: DATA}}, "Both inputs and distribution"),
    ],
)
def test_bad_inputs(options, cause):
    with pytest.raises(fsm.InputError, match=cause):
        fsm.gradient_variance(MODEL, **options)


def reuploading():
    x, circuit = Parameter("x"), QuantumCircuit(1)
    a, b, c = (ParameterVector(name, 5) for name in "abc")
    for layer in range(5):
        circuit.ry(a[layer] * x + b[layer], 0)
        circuit.rz(c[layer], 0)
    circuit.ry(Parameter("d"), 0)
    return circuit, x


def test_redundancy_belongs_to_the_data_set():
    (circuit, x), data = reuploading(), np.linspace(-np.pi, np.pi, 64)
    rows = np.column_stack([np.zeros((64, 16)), data])
    for result in (
        fsm.conditioning(circuit, inputs=(x, data), seed=0),
        fsm.conditioning(circuit, distribution={x: data}, seed=0),
        fsm.conditioning(circuit, inputs=x, seed=0),
        fsm.conditioning(circuit, np.ones(16), inputs=(x, data), seed=0),
    ):
        assert len(result.redundant) == 16 - result.generic_rank <= 1
    by_row = fsm.conditioning(circuit, rows, inputs=x, seed=0)
    assert len(by_row.redundant) <= 1 and by_row.generic_rank.max() == 2
    assert len(fsm.conditioning(circuit, inputs=(x, [0.3]), seed=0).redundant) == 14


@pytest.mark.parametrize("limit", [1e12, 3e6])
def test_a_weight_that_one_row_needs_is_not_redundant(limit):
    x, circuit = ParameterVector("x", 2), QuantumCircuit(2)
    for qubit, weight in enumerate(ParameterVector("w", 2)):
        circuit.ry(weight * x[qubit], qubit)
    data = np.zeros((5000, 2))
    data[:, 0] = data[1234, 1] = 1
    with work_limit(limit):
        result = fsm.conditioning(circuit, inputs=(x, data), seed=0)
        assert result.redundant == ()
        assert (result.data_rows < 5000) == (limit < 1e12)
    data[1234, 1] = 0
    assert fsm.conditioning(circuit, inputs=(x, data), seed=0).redundant == (weight,)


def test_with_data_the_metric_is_the_mean_over_the_rows():
    weights = np.linspace(0.1, 1, 4)
    by_row = fsm.metric_tensor(MODEL, {X: DATA, WEIGHTS: weights}, inputs=X)
    mean = fsm.metric_tensor(MODEL, weights, inputs=(X, DATA))
    np.testing.assert_allclose(mean, by_row.mean(axis=0), atol=1e-14)
    spectrum = fsm.conditioning(MODEL, {WEIGHTS: weights}, inputs=(X, DATA)).eigenvalues
    np.testing.assert_allclose(spectrum, np.linalg.eigvalsh(mean)[::-1], atol=1e-14)
