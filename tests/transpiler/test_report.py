import copy
import io
import json
import math
import re

import numpy as np
import pytest
from qiskit import QuantumCircuit, qpy, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2, qaoa_ansatz, real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import InstructionProperties
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm

RING = fsm.ansatz.hea_ring(4, 2)
MANILA = FakeManilaV2()


@pytest.fixture(scope="module")
def report():
    return fsm.analyze(RING, MANILA, seed=5, initial_point=np.linspace(0.1, 3, 16))


def test_report_holds_what_the_functions_give(report):
    assert report.circuit == transpile(RING, MANILA, seed_transpiler=5)
    kl = fsm.expressibility(RING, seed=5).kl
    for stage in report.stages.values():
        assert stage.skipped == {}
        assert stage.expressibility.kl == pytest.approx(kl)
    final = report.final
    assert (final.depth, final.two_qubit_gates) == (
        report.circuit.depth(),
        report.circuit.count_ops()["cx"],
    )
    noisy = fsm.gradient_variance(report.circuit, noise=MANILA, seed=5)
    assert final.noisy_gradient_variance.retained == pytest.approx(noisy.retained)
    assert report.stages["routing"].noisy_gradient_variance is None
    assert str(noisy.hotspots[0]) in report.verdict


def test_the_verdict_gives_share_and_error_in_percent():
    measures = "noisy_gradient_variance"
    narrow = {tuple(RING.parameters): (-2, 2)}
    report = fsm.analyze(RING, MANILA, measures=measures, distribution=narrow, samples=100, seed=0)
    noisy = report.final.noisy_gradient_variance
    share, error = map(float, re.search(r"([\d.]+) ± ([\d.]+)% of", report.verdict).groups())
    assert share == pytest.approx(100 * noisy.retained, abs=error)
    assert error == pytest.approx(100 * noisy.retained_stderr, rel=0.35)


def test_identical_stages_share_one_evaluation(report):
    assert report.final.conditioning is report.stages["logical"].conditioning


def test_figures_at_the_initial_point():
    circuit = QuantumCircuit(1)
    x, a = Parameter("x"), Parameter("a")
    circuit.ry(x, 0)
    circuit.ry(2 * a, 0)
    for point in ([0.3, 0.4], [0.3], {a: 0.3}):
        report = fsm.analyze(
            circuit, wrt=[a], distribution={x: 0.4}, initial_point=point, measures=()
        )
        assert report.final.start.gradient_norm == pytest.approx(2 * math.sin(1))
        assert report.final.start.conditioning.lambda_max == pytest.approx(1)


def test_report_survives_qpy_and_is_finite_json():
    circuit = QuantumCircuit(1, metadata={"mine": 1})
    circuit.rz(Parameter("a"), 0)
    report = fsm.analyze(circuit, MANILA)
    json.dumps(report.circuit.metadata, allow_nan=False)
    stream = io.BytesIO()
    qpy.dump(report.circuit, stream)
    (loaded,) = qpy.load(io.BytesIO(stream.getvalue()))
    again = fsm.Report.from_circuit(loaded)
    assert loaded.metadata["mine"] == 1
    assert again.final.conditioning.log_kappa == math.inf
    assert json.loads(json.dumps(again.to_dict(), allow_nan=False)) == report.to_dict()


def test_data_rows_stay_out_of_the_metadata():
    circuit, inputs, weights = fsm.ansatz.sculpture(2, 1)
    sizes = []
    for rows in (10, 10_000):
        data = np.random.default_rng(0).uniform(size=(rows, 2))
        report = fsm.analyze(circuit, wrt=weights, distribution={inputs: data}, seed=0)
        sizes.append(len(json.dumps(report.circuit.metadata)))
    assert abs(sizes[1] - sizes[0]) < 1000


def test_foreign_damaged_and_stale_reports(report):
    with pytest.raises(fsm.InputError, match="carries no report"):
        fsm.Report.from_circuit(RING)
    for change, message in (({"version": 3}, "version 3"), ({"records": []}, "damaged")):
        circuit = report.circuit.copy()
        circuit.metadata["fsmetric"].update(change)
        with pytest.raises(fsm.InputError, match=message):
            fsm.Report.from_circuit(circuit)
    moved = transpile(report.circuit, MANILA, initial_layout=[0, 2, 4, 1, 3], seed_transpiler=0)
    with pytest.raises(fsm.InputError, match="transpiled again"):
        fsm.Report.from_circuit(moved)


def test_a_transpiled_input_is_read_through_its_layout():
    observable = SparsePauliOp("IXZI")
    isa = transpile(RING, MANILA, initial_layout=[4, 3, 2, 1], seed_transpiler=0)
    direct = fsm.gradient_variance(isa, observable, noise=MANILA, seed=0)
    for given in (observable, observable.apply_layout(isa.layout)):
        report = fsm.analyze(isa, MANILA, observable=given, seed=0, pairs=100)
        assert report.num_qubits == 4
        assert report.first.noisy_gradient_variance.mean == pytest.approx(direct.mean)
        report.assert_unchanged()


def test_no_coupling_map():
    circuit = zz_feature_map(3).compose(real_amplitudes(3))
    report = fsm.analyze(circuit, basis_gates=["cz", "rz", "sx"], seed=0, pairs=200, samples=50)
    direct = fsm.gradient_variance(circuit, seed=0, samples=50)
    assert report.final.gradient_variance.mean == pytest.approx(direct.mean)
    assert report.final.noisy_gradient_variance is None
    report.assert_unchanged()


def test_block_diagonal_metric_follows_each_stages_layers():
    report = fsm.analyze(RING, MANILA, approx="block-diag", measures="conditioning", seed=0)
    direct = fsm.conditioning(report.circuit, approx="block-diag", seed=0)
    assert report.final.conditioning.log_kappa == pytest.approx(direct.log_kappa)


def test_noisy_geometry_on_request():
    circuit = fsm.ansatz.hea_ring(2, 1)
    measures = ["noisy_conditioning", "noisy_expressibility"]
    report = fsm.analyze(
        circuit, MANILA, measures=measures, seed=0, pairs=20, conditioning_samples=2
    )
    direct = fsm.conditioning(report.circuit, noise=MANILA, samples=2, seed=0)
    assert report.final.noisy_conditioning.log_kappa == pytest.approx(direct.log_kappa)
    assert "noisy KL" in str(report)


def test_unsupported_circuits_are_transpiled_and_skipped():
    circuit = QuantumCircuit(2, 1)
    circuit.ry(Parameter("a"), 0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    report = fsm.analyze(circuit, seed=0)
    assert report.circuit == transpile(circuit, seed_transpiler=0)
    assert set(report.final.skipped) == {
        "fidelity",
        "conditioning",
        "expressibility",
        "gradient_variance",
    }
    assert report.first_change is None
    with pytest.raises(fsm.StateChangedError, match="could not be checked"):
        report.assert_unchanged()


def test_work_limit_shrinks_default_counts_but_not_given_ones():
    circuit = efficient_su2(10, reps=2)
    options = {"measures": "expressibility", "work_limit": 3e8}
    assert len(fsm.analyze(circuit, **options).final.expressibility.fidelities) < 5000
    report = fsm.analyze(circuit, pairs=5000, **options)
    assert report.final.expressibility is None
    assert "Skipped expressibility" in report.verdict


def test_blind_observable_is_no_barren_plateau():
    report = fsm.analyze(qaoa_ansatz(SparsePauliOp(["ZZI", "IZZ"])), MANILA, seed=0, pairs=100)
    assert "does not depend on the parameters" in report.verdict
    assert "shots" not in report.verdict
    assert report.final.noisy_gradient_variance.retained is None


def test_uncalibrated_coupler_is_the_first_line():
    target = copy.deepcopy(MANILA.target)
    for pair in ((0, 1), (1, 0)):
        target.update_instruction_properties("cx", pair, InstructionProperties(3e-7, error=1.0))
    circuit = fsm.ansatz.hea_ring(2, 1)
    report = fsm.analyze(circuit, target, initial_layout=[0, 1], observable="IZ", seed=0, pairs=100)
    lines = report.verdict.splitlines()
    assert "uncalibrated coupler 0-1" in lines[0]
    assert lines[-2].startswith("No gradient of Z0 survives")


def test_names_stay_text():
    circuit = QuantumCircuit(1, name="<script>[red]\x1b[2J")
    circuit.rz(Parameter("<img src=x>"), 0)
    circuit.ry(Parameter("b"), 0)
    report = fsm.analyze(circuit, pairs=100)
    assert str(report).startswith("<script>[red]?[2J")
    page = report._repr_html_()
    assert "&lt;script&gt;" in page
    assert "&lt;img src=x&gt;" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimisation_level": 1}, "Did you mean 'optimization_level'"),
        ({"optimization_level": 7}, "7"),
        ({"backend": "fake_fez"}, "backend must be"),
        ({"observable": "ZZ"}, "qubits"),
        ({"wrt": [Parameter("other")]}, "other"),
        ({"initial_point": [0.0]}, "16 parameters"),
        ({"initial_point": [math.nan] * 16}, "finite"),
        ({"backend": MANILA, "routing_method": "none"}, "cannot transpile"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(fsm.InputError, match=message):
        fsm.analyze(RING, **{"measures": (), **options})


@pytest.mark.parametrize("measure", ["gradient_variance", "noisy_gradient_variance"])
def test_noise_is_not_blamed_for_a_variance_that_is_zero_without_it(measure):
    fixed = {tuple(RING.parameters): 0.3}
    verdict = fsm.analyze(RING, MANILA, measures=measure, distribution=fixed, seed=0).verdict
    assert "the same at every sample" in verdict
    assert "No gradient" not in verdict
    assert "survives" in fsm.analyze(RING, MANILA, measures="noisy_gradient_variance").verdict
    assert "no parameter is live" in (
        fsm.analyze(RING, MANILA, measures=measure, observable="IIII", seed=0).verdict
    )


def test_noise_of_another_device_is_skipped_with_the_reason(fez):
    report = fsm.analyze(RING, MANILA, noise=fez, measures="noisy_gradient_variance")
    assert "instruction set" in report.final.skipped["noisy_gradient_variance"]
