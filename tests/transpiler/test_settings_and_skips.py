"""Data and short forms in the settings, the fitted scale, early refusals, and bugs in measures."""

import dataclasses
import logging

import dill
import numpy as np
import pytest
from qiskit import transpile
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import InstructionProperties, PassManager, generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.measures import MEASURES
from qiskit_fsmetric.sculpture.geometry import Geometry

CIRCUIT, INPUTS, WEIGHTS = fsm.ansatz.sculpture(2, 1)
DATA = np.random.default_rng(0).uniform(size=(12, 2))


@pytest.mark.parametrize(
    "roles",
    [
        {"inputs": (INPUTS, DATA), "distribution": "small"},
        {"inputs": INPUTS, "distribution": (-1, 1)},
        {"distribution": {INPUTS: DATA}},
    ],
)
def test_reports_and_passes_take_inputs_and_short_forms(roles):
    expected = fsm.gradient_variance(CIRCUIT, seed=0, samples=64, **roles)
    options = {"seed": 0, "samples": 64, **roles}
    point = np.full(len(WEIGHTS), 0.3)
    report = fsm.analyze(CIRCUIT, measures="gradient_variance", initial_point=point, **options)
    assert len(report.final.start.conditioning.eigenvalues) == len(WEIGHTS)
    manager = PassManager(fsm.GradientVarianceAnalysis(**options))
    manager.run(CIRCUIT)
    passed = manager.property_set["fsmetric_gradient_variance"]
    for found in (report.final.gradient_variance, passed):
        assert found.parameters == tuple(WEIGHTS)
        assert found.total == pytest.approx(expected.total)


def test_the_fitted_scale_is_the_default_everywhere(tmp_path):
    model = fsm.Sculpture(CIRCUIT, INPUTS, seed=0)
    model.fit(DATA, meta_scale=0.5, steps=2)
    model.save(path := tmp_path / "model.safetensors")
    expected = model.values(DATA[0], meta_scale=0.5)
    np.testing.assert_array_equal(model.values(DATA[0]), expected)
    task = np.zeros(len(WEIGHTS))
    with fsm.settings(model=path, x=DATA[0], task=task):
        by_plugin = transpile(CIRCUIT, init_method="sculpture", optimization_level=0)
    for bound in (fsm.SculptureBinding(model, DATA[0], task=task)(CIRCUIT), by_plugin):
        assert bound == CIRCUIT.assign_parameters(expected)


def test_a_circuit_too_large_to_sculpt_is_refused_before_any_work(monkeypatch):
    def started(*args, **kwargs):
        pytest.fail("The work was started.")

    monkeypatch.setattr(Geometry, "of", started)
    monkeypatch.setattr(type(MEASURES["conditioning"]), "evaluate", started)
    ring = fsm.ansatz.hea_ring(20, 4)
    for run in (transpile, fsm.analyze):
        with pytest.raises(fsm.LimitError, match="Sculpting needs"):
            run(ring, init_method="sculpture")


@pytest.fixture
def broken_measure(monkeypatch):
    broken = dataclasses.replace(MEASURES["conditioning"], function=lambda *a, **k: [][0])
    monkeypatch.setitem(MEASURES, "conditioning", broken)


@pytest.mark.usefixtures("broken_measure")
def test_a_bug_in_a_measure_raises_in_the_tests():
    with pytest.raises(IndexError):
        fsm.analyze(CIRCUIT, measures="conditioning")


@pytest.mark.usefixtures("broken_measure")
def test_a_bug_in_a_measure_is_logged_and_not_shown_as_a_skip(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("qiskit_fsmetric.report.skips"), "handlers", [])
    report = fsm.analyze(CIRCUIT, measures="conditioning")
    assert report.final.skipped["conditioning"].cause == "fault"
    assert caplog.records[0].exc_info[0] is IndexError
    assert "a bug in qiskit_fsmetric" in report.verdict
    assert "Skipped" not in report.verdict


@pytest.mark.parametrize("options", [{"measures": ()}, {"work_limit": 1}])
def test_uncalibrated_couplers_are_named_whatever_was_measured(options):
    target = FakeManilaV2().target
    for pair in ((0, 1), (1, 0)):
        target.update_instruction_properties("cx", pair, InstructionProperties(3e-7, error=1.0))
    report = fsm.analyze(fsm.ansatz.hea_ring(2, 1), target, initial_layout=[0, 1], **options)
    assert report.final.uncalibrated == ((0, 1),)
    assert not report.first.uncalibrated
    assert "uncalibrated coupler 0-1" in report.verdict


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
@pytest.mark.parametrize("width", [1, 40])
def test_a_stationary_start_is_judged_against_the_observables_scale(scale, width):
    circuit = real_amplitudes(width, reps=0)
    observable = SparsePauliOp.from_sparse_list([("Z", [0], scale), ("", [], 1e3 * scale)], width)
    for angle, stationary in ((5e-8, True), (np.float32(np.pi), True), (0.01, False)):
        point = np.full(width, angle)
        report = fsm.analyze(circuit, observable=observable, initial_point=point, measures=())
        assert report.final.start.gradient_norm == pytest.approx(scale * abs(np.sin(float(angle))))
        assert ("cannot leave this point" in report.verdict) is stationary


def test_a_simulators_own_noise_model_is_used_and_no_backend_is_pickled():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.2, 2), "cx")
    device = FakeManilaV2()
    simulator = AerSimulator.from_backend(device, noise_model=model)
    simulator.token = "a secret"
    ring = fsm.ansatz.hea_ring(2, 2)
    options = {"measures": "noisy_gradient_variance", "seed": 0}
    with fsm.settings(noise=simulator, **options):
        manager = generate_preset_pass_manager(2, device, seed_transpiler=0, **fsm.ALL_STAGES)
    assert b"a secret" not in dill.dumps(manager)
    with fsm.settings(**options):
        by_plugins = transpile(ring, simulator, seed_transpiler=0, **fsm.ALL_STAGES)
    for report in (
        fsm.analyze(ring, simulator, **options),
        fsm.analyze(ring, device, noise=model, **options),
        fsm.Report.from_circuit(manager.run(ring)),
        fsm.Report.from_circuit(by_plugins),
    ):
        expected = fsm.gradient_variance(report.circuit, noise=model, seed=0).retained
        assert expected < 0.5
        assert report.final.noisy_gradient_variance.retained == pytest.approx(expected, rel=0.05)
