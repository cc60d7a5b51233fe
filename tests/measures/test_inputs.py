"""`inputs=` and the short forms of `distribution`."""

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit import Parameter
from qiskit.circuit.library import real_amplitudes, zz_feature_map

import qiskit_fsmetric as fsm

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
