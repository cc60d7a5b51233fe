import numpy as np
import pytest
from qiskit.circuit import Parameter, ParameterVector
from scipy import stats

from qiskit_fsmetric import InputError
from qiskit_fsmetric.measures.sampling import Sampler

a, b, x = Parameter("a"), Parameter("b"), ParameterVector("x", 2)


def test_samples_depend_only_on_seed_name_and_index():
    alone = Sampler([Parameter("b")], None, 3).rows(0, 50)[20:, 0]
    np.testing.assert_array_equal(Sampler([a, b, *x], {a: 1.0}, 3).rows(20, 50)[:, 1], alone)


def test_columns_and_streams_are_uniform_and_independent():
    sampler = Sampler([a, b], None, 0)
    rows = np.hstack([sampler.rows(0, 20_000), sampler.rows(0, 20_000, stream=1)])
    assert stats.kstest(rows.ravel() / (2 * np.pi), "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(rows.T) - np.eye(4)).max() < 0.03


def test_each_kind_of_distribution():
    data = np.array([[1.0, 10.0], [2.0, 20.0], [3.0, 30.0]])
    sampler = Sampler([a, b, *x], {a: (-1, 1), b: stats.norm(5, 0.1), x: data}, 0)
    rows = sampler.rows(0, 3000)
    assert stats.kstest(rows[:, 0], stats.uniform(-1, 2).cdf).pvalue > 1e-3
    assert stats.kstest(rows[:, 1], stats.norm(5, 0.1).cdf).pvalue > 1e-3
    np.testing.assert_array_equal(np.unique(rows[:, 2:], axis=0), data)
    assert not sampler.is_uniform.any()
    assert Sampler([a, b], {a: (-np.pi, np.pi), b: 2}, 0).is_uniform.tolist() == [True, False]


@pytest.mark.parametrize(
    ("distribution", "cause"),
    [
        (np.zeros((5, 3)), r"inputs=\(parameters, rows\)"),
        ("smal", "Did you mean 'small'"),
        ({a: (1, 0)}, "low ≤ high"),
        ({a: np.inf}, "finite"),
        ({a: (-1e308, 1e308)}, "must lie within"),
        ({x: np.zeros((5, 3))}, r"\(rows, 2\)"),
        ({x: [-1, 1]}, "must be a tuple"),
        ({x: 0, x[0]: 1}, "twice"),
        ({Parameter("a"): 1}, "another Parameter"),
        ({b: 1}, "not in the circuit"),
        ({"a": 1}, "takes Parameters"),
        ({a: stats.norm(0, -1)}, "cannot be sampled"),
    ],
)
def test_bad_distributions(distribution, cause):
    with pytest.raises(InputError, match=cause):
        Sampler([a, *x], distribution, 0)
