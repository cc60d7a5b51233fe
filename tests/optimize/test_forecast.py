import json
import math

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2, real_amplitudes
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_ibm_runtime.fake_provider import FakeKolkataV2, FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import as_program
from qiskit_fsmetric._noise import noise_source
from qiskit_fsmetric.execution import (
    Landscape,
    ModelledEvaluator,
    Run,
    StandIn,
    Tariff,
    make_evaluator,
)
from qiskit_fsmetric.optimize.forecasting import ensemble, rehearser

ISING = SparsePauliOp(["ZZ", "XI", "IX"], [-1, -1, -1])
ANSATZ = real_amplitudes(2, reps=1)
MANILA = FakeManilaV2()
QUICK = {"budget": 60, "seed": 0, "tailor": False, "copies": 1}


@pytest.fixture(autouse=True, scope="module")
def few_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ensemble, "MOST_RUNS", 8)
        yield


@pytest.fixture(scope="module")
def ising():
    return fsm.forecast(ANSATZ, ISING, MANILA, target=-2.1, **QUICK)


def noiseless(circuit, observable, point):
    return Statevector(circuit.assign_parameters(point)).expectation_value(observable).real


def test_the_model_has_the_means_noise_and_bills_of_the_simulated_device():
    program, point = as_program(ANSATZ), np.array([0.9, -0.4, 0.3, 1.2])
    with Run("test", {}, backend=StandIn(MANILA), shots=256, seed=0, copies=1) as run:
        real = make_evaluator(program, [ISING], run)
        tariff = Tariff(real)
        landscape = Landscape.noisy(tariff.form, noise_source(MANILA))
        model = ModelledEvaluator(run, tariff, landscape, budget=math.inf, seed=0)
        rows, draws = np.tile(point, (600, 1)), []
        for evaluator in (real, model):
            values, pullback = evaluator.linearize(rows, range(4))
            draws.append(np.hstack([values, pullback(np.ones_like(values))]))
        assert model.run.jobs.spent == pytest.approx(run.jobs.spent)
    (mean, own_mean), (spread, own_spread) = np.mean(draws, axis=1), np.std(draws, axis=1)
    assert (np.abs(own_mean - mean) < 5 * spread * math.sqrt(2 / 600)).all()
    np.testing.assert_allclose(own_spread, spread, rtol=0.3)


def test_minimize_follows_the_plan_and_ends_in_the_ranges(ising):
    result = fsm.minimize(ANSATZ, ISING, backend=MANILA, **QUICK)
    assert result.plan == ising.plan
    low, high = ising.reached_range
    assert low <= noiseless(ANSATZ, ISING, result.x) <= high < ising.start - 1
    assert ising.measured_range[0] <= result.fun <= ising.measured_range[1]
    assert ising.outcome == "trains"


def test_best_and_ground_are_the_closed_form(ising):
    assert ising.best == pytest.approx(-math.sqrt(5)) == ising.ground
    assert noiseless(ANSATZ, ISING, ising.best_point) == pytest.approx(ising.best)
    assert sum(ising.losses.values()) == pytest.approx(ising.measured - ising.ground)
    assert "solves the problem" in ising.verdict


def test_each_mitigation_comes_nearer_and_costs_more(ising):
    none, readout, zne, pec = (ising.mitigated[m] for m in ("none", "readout", "zne", "pec"))
    assert none.value > readout.value == ising.measured > zne.value > pec.value - 1e-3
    assert pec.value == pytest.approx(ising.reached, abs=5e-3)
    assert zne.seconds > readout.seconds


def test_the_time_to_a_target_is_a_budget_that_reaches_it(ising):
    assert ising.seconds_to_target <= 60
    again = QUICK | {"budget": ising.seconds_to_target, "advise": False}
    assert fsm.forecast(ANSATZ, ISING, MANILA, **again).reached <= -2.05


def test_a_seed_repeats_the_forecast_which_is_plain_json(ising):
    again = fsm.forecast(ANSATZ, ISING, MANILA, target=-2.1, **QUICK)
    assert json.dumps(again.to_dict(), allow_nan=False) == json.dumps(ising.to_dict())


def test_it_is_shown_as_text_html_and_a_figure(ising, tmp_path):
    assert ising.shown(ising.reached) in repr(ising) and "It trains" in ising._repr_html_()
    ising.save_html(tmp_path / "page.html")
    assert "data:image/svg+xml" in (tmp_path / "page.html").read_text()
    seconds = ising.plot().axes[0].lines[0].get_xdata()
    assert seconds[0] == 0 and 50 < seconds[-1] <= 60


def test_a_product_ansatz_is_the_limit_and_rules_out_the_target():
    product = QuantumCircuit(2)
    for qubit, angle in enumerate(ParameterVector("t", 2)):
        product.ry(angle, qubit)
    result = fsm.forecast(product, ISING, MANILA, target=-2.2, advise=False, **QUICK)
    assert result.limit == "ansatz" and result.best == pytest.approx(-2, abs=1e-4)
    assert result.seconds_to_target == math.inf
    assert result.to_dict()["seconds_to_target"] == "never"


def idling(cycles):
    """RY, and then pairs of CX that do nothing but add noise."""
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("t"), 0)
    for _ in range(2 * cycles):
        circuit.cx(0, 1)
        circuit.barrier()
    return transpile(circuit, MANILA, optimization_level=0)


def test_noise_that_hides_the_gain_is_named_and_not_called_training():
    observable = SparsePauliOp(["IZ", "IX"], [-1, 0.3])
    result = fsm.forecast(idling(15), observable, MANILA, budget=60, seed=0, copies=1)
    assert result.limit == "noise" and result.outcome != "trains"
    assert result.measured > -1 and "worse than" in result.verdict
    assert '"resilience_level": 2' in result.advice[0].code
    gain = abs(result.measured - result.reached) - abs(result.mitigated["zne"][0] - result.reached)
    assert result.advice[0].gain == pytest.approx(gain)


def test_a_plateau_is_named_and_the_advice_leaves_it():
    wide = QuantumCircuit(24)
    for qubit, angle in enumerate(ParameterVector("t", 24)):
        wide.ry(angle, qubit)
    result = fsm.forecast(wide, "Z" * 24, FakeKolkataV2(), initial_point="uniform", **QUICK)
    assert (result.outcome, result.limit) == ("fails", "plateau")
    assert "initial_point" in result.advice[0].code and result.advice[0].gain > 0.5


def test_a_damping_factor_stands_in_where_noise_is_slow_to_simulate(ising, monkeypatch):
    monkeypatch.setattr(rehearser, "_FULL_RUN", 0)
    result = fsm.forecast(ANSATZ, ISING, MANILA, advise=False, **QUICK)
    assert result.damping == pytest.approx(ising.measured / ising.reached, abs=0.01)
    assert result.measured == pytest.approx(ising.measured, abs=0.02)


@pytest.mark.parametrize("options", [{"optimizer": "spsa"}, {"steps": 5, "shots": 256}])
def test_the_users_own_optimiser_and_steps_are_rehearsed(options):
    result = fsm.forecast(ANSATZ, ISING, MANILA, advise=False, **QUICK, **options)
    own = fsm.minimize(ANSATZ, ISING, backend=MANILA, **QUICK, **options)
    assert result.plan == own.plan
    assert result.curve.seconds[-1] == pytest.approx(own.seconds, rel=0.05)


def test_a_budget_that_buys_no_step_fails_with_the_reason():
    result = fsm.forecast(ANSATZ, ISING, MANILA, **QUICK | {"budget": 1})
    assert (result.outcome, result.reached) == ("fails", None)
    assert "Raise budget=" in result.verdict and result.best == pytest.approx(-math.sqrt(5))
    assert "It cannot run" in repr(result)


def test_what_cannot_be_rehearsed_is_unknown_with_the_reason():
    result = fsm.forecast(ANSATZ, ISING, MANILA, optimizer="natural-gradient", **QUICK)
    assert result.outcome == "unknown" and "metric" in result.verdict
    with pytest.raises(fsm.InputError, match="nothing to plot"):
        result.plot()


@pytest.mark.parametrize(
    "change",
    [
        {"budget": 0},
        {"budget": math.inf},
        {"target": "low"},
        {"backend": None},
        {"observable": "II"},
    ],
)
def test_bad_input_is_refused(change):
    with pytest.raises(fsm.InputError):
        fsm.forecast(**{"circuit": ANSATZ, "observable": ISING, "backend": MANILA} | change)


def test_compare_ranks_by_what_the_device_will_report():
    product = efficient_su2(2, ["ry"], reps=0)
    circuits = {"product": product, "entangled": ANSATZ}
    table = fsm.compare(circuits, MANILA, observable=ISING, budget=60, seed=0)
    assert list(table.circuit) == ["entangled", "product"]
    np.testing.assert_allclose(table.error, table.measured + math.sqrt(5))
    with pytest.raises(fsm.InputError, match="needs the observable"):
        fsm.compare(circuits, MANILA, budget=60)
    with pytest.raises(fsm.InputError, match="with a budget"):
        fsm.compare(circuits, MANILA, observable=ISING, budget=60, optimization_level=1)
