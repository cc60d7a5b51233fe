"""Readout mitigation, extrapolation and cancellation."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import PauliList, SparsePauliOp
from scipy.optimize import curve_fit

import qiskit_fsmetric as fsm
from qiskit_fsmetric._noise import mitigated, noise_source
from qiskit_fsmetric._noise.extrapolation import extrapolate
from tests.noise.reference import density_values, line_device

TARGET, TERM = line_device(3), SparsePauliOp("IZZ")
CIRCUIT = transpile(fsm.ansatz.hea_ring(3, reps=2), target=TARGET, seed_transpiler=0)
ROWS = np.random.default_rng(0).uniform(-0.3, 0.3, (1, CIRCUIT.num_parameters))
FACTORS = np.array([1.0, 3.0, 5.0])


def value(noise):
    return density_values(CIRCUIT, TERM, noise, ROWS)[0]


def estimate(level=1, **resilience):
    """The run, its mean and its variance at 1,000 shots."""
    options = {"resilience_level": level, "resilience": resilience}
    run = mitigated(CIRCUIT, noise_source(TARGET), options)
    means = np.array([[value(source)] for source in run.sources])
    mean, variance = run.combine(means, run.variances(means, TERM.paulis, 1000))
    return run, mean[0], variance[0]


def test_readout_mitigation_trades_its_bias_for_shot_noise():
    (_, raw, raw_variance), (run, mean, variance) = estimate(level=0), estimate()
    contrast = np.prod([1 - 2 * TARGET["measure"][wire,].error for wire in (0, 1)])
    assert (raw, raw_variance) == pytest.approx((value(TARGET), (1 - raw**2) / 1000))
    assert (mean, variance) == pytest.approx((raw / contrast, raw_variance / contrast**2))
    assert run.shot_factor == 1
    assert run.gains(PauliList(["III"])) == 1


def test_extrapolation_removes_most_bias_but_folding_leaves_that_of_one_qubit_gates():
    ideal, (_, plain, plain_variance) = value(None), estimate()
    run, folded, variance = estimate(level=2)
    _, amplified, _ = estimate(level=2, zne={"amplifier": "pea"})
    floor = value(noise_source(TARGET).without_readout().twirled().scaled(0, one_qubit_gates=False))
    assert run.shot_factor == 3
    assert abs(floor - ideal) > 0.01
    assert (folded, amplified) == pytest.approx((floor, ideal), abs=0.02 * abs(plain - ideal))
    assert variance > 2 * plain_variance


def test_cancellation_is_unbiased_unless_its_overhead_is_capped():
    whole, mean, variance = estimate(pec_mitigation=True, pec={"max_overhead": None})
    assert mean == pytest.approx(value(None))
    assert whole.shot_factor == pytest.approx(whole.gamma**2)
    assert variance == pytest.approx(
        (whole.gains(TERM.paulis)[0] ** 2 - mean**2) / 1e3 / whole.repeats
    )
    capped, mean, _ = estimate(pec_mitigation=True, pec={"max_overhead": whole.gamma})
    assert capped.shot_factor == pytest.approx(whole.gamma)
    assert mean == pytest.approx(
        value(noise_source(TARGET).without_readout().twirled().scaled(0.5))
    )


def test_nothing_cancels_an_uncalibrated_coupler():
    source, options = noise_source(line_device(3, dead=(0, 1))), {"pec_mitigation": True}
    run = mitigated(CIRCUIT, source, {"resilience": options})
    assert (run.sources[0].scale, run.shot_factor) == pytest.approx((1, 100))
    with pytest.raises(fsm.InputError, match="too strong"):
        mitigated(CIRCUIT, source, {"resilience": options | {"pec": {"noise_gain": 0}}})


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("exponential", lambda x, a, b: a * np.exp(b * x)),
        ("linear", lambda x, a, b: a + b * x),
        ("polynomial_degree_2", lambda x, a, b, c: a + b * x + c * x**2),
    ],
)
def test_fits_and_their_variances_are_those_of_least_squares(name, model):
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.01, 0.03, (3, 20))
    means = rng.choice([-0.8, 0.6], 20) * np.exp(-0.2 * FACTORS[:, None]) + rng.normal(0, errors)
    for y, sigma, *found in zip(
        means.T, errors.T, *extrapolate(FACTORS, means, errors**2, [name]), strict=True
    ):
        start = [y[0], *[0] * (model.__code__.co_argcount - 2)]
        best, covariance = curve_fit(model, FACTORS, y, start, sigma, absolute_sigma=True)
        assert found == pytest.approx([best[0], covariance[0, 0]], rel=1e-3)


def test_a_wild_exponential_gives_way_to_the_line_and_constants_stay():
    means = np.array([[0.5, 1, 0], [1e-4, 1, 0], [1e-8, 1, 0]])
    values, variances = extrapolate(
        FACTORS, means, np.array([1e-3, 0, 0]), ["exponential", "linear"]
    )
    np.testing.assert_allclose(values, [np.polyfit(FACTORS, means[:, 0], 1)[1], 1, 0])
    assert variances[1:].tolist() == [0, 0]


def test_options_that_the_runtime_or_the_model_cannot_take_are_refused():
    for resilience, message in [
        ({"pec_mitigation": True}, "combine"),
        ({"zne": {"extrapolator": "double_exponential"}}, "not modelled"),
        ({"zne": {"extrapolator": "polynomial_degree_3"}}, "4 noise factors"),
        ({"zen": {}}, "no options"),
    ]:
        with pytest.raises(fsm.InputError, match=message):
            estimate(level=2, **resilience)
    fractional = QuantumCircuit(2)
    fractional.rzz(0.3, 0, 1)
    with pytest.raises(fsm.InputError, match="cannot fold rzz"):
        mitigated(fractional, noise_source(line_device(2, "fractional")), {"resilience_level": 2})
