"""Runs on a noisy chip: rehearsed, tailored, and as several copies."""

import itertools
import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2, real_amplitudes
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit.transpiler import CouplingMap
from qiskit_ibm_runtime import EstimatorV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from benchmarks.wide_models import kicked_ising
from qiskit_fsmetric._billing import default_cost
from qiskit_fsmetric._ir import as_program, isa_fault
from qiskit_fsmetric._util.limits import work_limit
from qiskit_fsmetric.execution import EngineEvaluator, Run, ShiftEvaluator, placement
from tests.cloud import Cloud, Killed, decode
from tests.examples import ANSATZ, ISING, reference_jacobian, reference_values
from tests.execution.on_cloud import restart
from tests.optimize.test_good_starts import uccsd

POINT = np.array([0.4, -1.1, 0.8, 0.3])
PLAIN = {"tailor": False, "copies": 1}


def evaluator(circuit, observable, backend, seed=0, **options):
    run = Run("test", {}, backend=backend, seed=seed, **options)
    return ShiftEvaluator(as_program(circuit), [SparsePauliOp(observable)], run)


def line(qubits, gate="cz", **options):
    edges = CouplingMap.from_line(qubits, bidirectional=gate == "cz")
    return GenericBackendV2(qubits, ["rz", "sx", "x", gate], coupling_map=edges, seed=0, **options)


def exact(circuit, observable):
    return fsm.ExactEstimator().run([(circuit, observable)]).result()[0].data.evs


def test_a_rehearsal_has_the_noise_model_s_value_without_its_readout_error():
    backend = FakeManilaV2()
    placed = transpile(ANSATZ, backend, seed_transpiler=0)
    value, error = evaluator(
        placed, ISING.apply_layout(placed.layout), backend, shots=10**6
    ).measure(POINT[None])
    with_readout = fsm.expectation(placed, ISING, POINT, noise=backend).value
    for figures in backend.target["measure"].values():
        figures.error = figures.prob_meas0_prep1 = figures.prob_meas1_prep0 = 0.0
    assert abs(value - fsm.expectation(placed, ISING, POINT, noise=backend).value) < 4 * error
    assert abs(value - with_readout) > 8 * error


def test_a_rehearsal_is_billed_as_the_real_run(cloud):
    rehearsed, real = (
        evaluator(ANSATZ, ISING, backend, shots=100, **PLAIN).cost(1, range(4))
        for backend in (FakeManilaV2(), cloud.service().backend("ibm_a"))
    )
    assert rehearsed.shots == real.shots == default_cost(rehearsed.circuits - 1, 100, 0).shots
    assert rehearsed.seconds == pytest.approx(real.seconds, rel=1e-3)


def test_a_noisy_estimator_of_a_real_backend_buys_nothing(cloud):
    backend = cloud.service().backend("ibm_a")
    estimator = fsm.NoisyEstimator(backend, options={})
    result = fsm.minimize(ANSATZ, ISING, estimator=estimator, backend=backend, shots=64, steps=1)
    assert not cloud.jobs
    assert result.checkpoint is None


def test_a_tailored_molecule_keeps_its_gradient_with_fewer_gates_and_no_dearer_step():
    circuit, hamiltonian = uccsd("H2")
    backend, point = line(6), np.array([0.3, -0.2, 0.5])
    tailored, plain = (
        evaluator(
            circuit,
            hamiltonian,
            backend,
            estimator=fsm.ExactEstimator(),
            tailor=choice,
        )
        for choice in (True, False)
    )
    value, gradient, metric = tailored.descent(point, "block-diag")
    assert value == pytest.approx(reference_values(circuit, [hamiltonian], point)[0], abs=1e-7)
    np.testing.assert_allclose(gradient, plain.descent(point, None)[1], atol=1e-7)
    np.testing.assert_allclose(metric, plain.descent(point, "block-diag")[2], atol=1e-7)
    assert tailored.cost(1, range(3)).seconds < plain.cost(1, range(3)).seconds
    (small, observable), (large, _) = tailored.bound(point), plain.bound(point)
    assert small.num_nonlocal_gates() <= 4 < large.num_nonlocal_gates()
    assert not isa_fault(small, backend.target)
    assert exact(small, observable) == pytest.approx(value, abs=1e-7)


@pytest.mark.parametrize("how", ["tailored", "plain", "transpiled"])
def test_the_sampled_circuit_has_the_user_s_bits_in_order(how):
    circuit, backend = real_amplitudes(3, "full", reps=1), line(5)
    point = np.arange(1.0, 7)
    given = (
        transpile(circuit, backend, initial_layout=[4, 2, 3]) if how == "transpiled" else circuit
    )
    observable = SparsePauliOp("IIZ").apply_layout(given.layout)
    sampled = evaluator(given, observable, backend, tailor=how != "plain").sampled(point)
    assert not isa_fault(sampled, backend.target)
    reads = [item for item in sampled.data if item.name == "measure"]
    assert [item.clbits[0] for item in reads] == sampled.clbits
    wires = [sampled.find_bit(item.qubits[0]).index for item in reads]
    np.testing.assert_allclose(
        Statevector(sampled.remove_final_measurements(inplace=False)).probabilities(wires),
        Statevector(circuit.assign_parameters(point)).probabilities(),
        atol=1e-9,
    )


def test_a_sum_that_a_rewrite_cancels_is_zero():
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("a"), 0)
    circuit.cx(0, 1)
    observables = [SparsePauliOp(["ZI", "IZ"], [1, -1]), "XX"]
    layer = fsm.CircuitLayer(circuit, [], observables, initial_weights=[0.7], backend=line(3))
    np.testing.assert_allclose(layer().detach(), [0, np.sin(0.7)], atol=0.06)


def test_a_resumed_run_keeps_its_tailored_circuit_and_copies(tmp_path, monkeypatch):
    circuit, hamiltonian = uccsd("H2")
    settings = {"backend": line(8), "shots": 256, "seed": 0}
    whole = fsm.minimize(circuit, hamiltonian, steps=2, **settings)
    with pytest.raises(ZeroDivisionError):
        fsm.minimize(
            circuit, hamiltonian, steps=2, checkpoint=tmp_path, callback=lambda _: 1 / 0, **settings
        )
    monkeypatch.delattr(placement, "_tailored")
    monkeypatch.delattr(placement, "find_copies")
    resumed = fsm.minimize(circuit, hamiltonian, steps=2, checkpoint=tmp_path, **settings)
    np.testing.assert_array_equal(resumed.history, whole.history)
    assert fsm.read_job_records(tmp_path)[0].copies[0] > 1


@pytest.mark.parametrize("changed", [{"copies": 2}, {"tailor": True}])
def test_a_run_is_not_resumed_with_another_placing(tmp_path, changed):
    settings = {"backend": line(5), "checkpoint": tmp_path}
    fsm.CircuitLayer(ANSATZ, [], ISING, **settings, **PLAIN)()
    with pytest.raises(fsm.InputError, match=f"differs in: {next(iter(changed))}"):
        fsm.CircuitLayer(ANSATZ, [], ISING, **settings, **PLAIN | changed)


def test_copies_lie_apart_on_good_qubits_and_their_error_bar_is_right(fez):
    circuit, observable = efficient_su2(3, reps=1), SparsePauliOp(["ZZI", "IZZ", "XIX"])
    many = evaluator(circuit, observable, fez, shots=64, tailor=False)
    assert 10 <= many.effective_shots <= many.copies
    places = many._experiment.copies.wires
    for first, second in itertools.combinations(places, 2):
        assert min(fez.coupling_map.distance(a, b) for a in first for b in second) > 1
    rows = np.tile(np.linspace(0, 3, 12), (400, 1))
    values, errors = many.measure(rows)
    assert values.std() == pytest.approx(errors.mean(), rel=0.15)
    assert values.mean() == pytest.approx(
        reference_values(circuit, [observable], rows[0])[0], abs=0.05
    )
    one = evaluator(circuit, observable, fez, shots=64, **PLAIN)
    assert one.values(rows).var() > 0.7 * many.effective_shots * many.values(rows).var()
    assert one.cost(1, range(12)).shots == many.cost(1, range(12)).shots


def test_copies_leave_out_a_bad_part_and_a_precise_value_the_worse_ones():
    backend = line(11)
    for pair, figures in backend.target["cz"].items():
        figures.error = 0.3 if max(pair) > 8 else 0.002 if max(pair) < 2 else 0.02
    own = evaluator(ANSATZ, ISING, backend, tailor=False)._experiment.copies
    assert len(own.wires) > 1
    assert max(map(max, own.wires)) <= 8
    assert own.most_accurate([ISING], 16) == len(own.wires)
    assert own.most_accurate([ISING], 10**6) == 1


def test_copies_on_couplers_of_either_direction_and_with_tiny_coefficients():
    edges = CouplingMap([(0, 1), (1, 2), (2, 3), (4, 3)])
    backend = GenericBackendV2(5, ["rz", "sx", "x", "ecr"], coupling_map=edges, seed=0)
    for pair in [(1, 2), (2, 3)]:
        backend.target["ecr"][pair].error = 0.2
    estimator = fsm.ExactEstimator()
    two = evaluator(ANSATZ, 3e-8 * ISING, backend, estimator=estimator, copies=2)
    assert not isa_fault(two._experiment.circuit, backend.target)
    expected = 3e-8 * reference_jacobian(ANSATZ, [ISING], POINT)[0]
    np.testing.assert_allclose(two.descent(POINT, None)[1], expected, atol=1e-13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"copies": 3, "backend": line(5)}, "has room for"),
        ({"copies": 2}, "needs a backend"),
        ({"copies": 0}, "copies"),
        ({"tailor": "no"}, "tailor must be True or False"),
    ],
)
def test_bad_choices_are_refused(options, message):
    with pytest.raises(fsm.InputError, match=message):
        fsm.CircuitLayer(ANSATZ, [], ISING, **options)


def test_the_real_client_runs_copies_in_the_shots_of_one_and_resumes(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    cloud = Cloud(monkeypatch, {"ibm_a": "guadalupe"})

    def value(copies=None):
        backend = cloud.service().backend("ibm_a")
        layer = fsm.CircuitLayer(
            ANSATZ, [], ISING, initial_weights=POINT, backend=backend, shots=256, copies=copies
        )
        return layer().item(), layer

    cloud.kill_before_result(0)
    with pytest.raises(Killed):
        value()
    restart()
    mean, layer = value()
    (job,), (record,) = cloud.jobs, fsm.read_job_records(layer.run.directory)
    program = decode(job)
    assert record.copies[0] > 2
    assert layer.cost(1).shots == program.shots * sum(item.size() for item in program.items)
    error = record.stds[0][0, 0]
    assert error < 0.7 * np.linalg.norm(ISING.coeffs) / np.sqrt(256)
    assert mean == pytest.approx(reference_values(ANSATZ, [ISING], POINT)[0], abs=4 * error)


def test_copies_are_not_made_where_they_would_cost(cloud):
    backend = cloud.service().backend("ibm_a")
    cancelling = EstimatorV2(backend, {"resilience": {"pec_mitigation": True}})
    for estimator in (cancelling, EstimatorV2(FakeManilaV2())):
        assert Run("test", {}, estimator=estimator).placer.copies == 1
    assert Run("test", {}, backend=backend).placer.copies is None


def test_a_light_cone_past_the_statevector_s_limit_trains_by_propagation():
    # On a star, ⟨X⟩ of the centre is cos(γ)ⁿ, and its light cone holds every qubit.
    gamma, circuit = Parameter("gamma"), QuantumCircuit(41)
    circuit.h(range(41))
    for leaf in range(1, 41):
        circuit.rzz(gamma, 0, leaf)
    observable = SparsePauliOp.from_sparse_list([("X", [0], 1)], 41)
    layer = fsm.CircuitLayer(circuit, [], observable, initial_weights=[0.1])
    (value := layer()).backward()
    assert value.item() == pytest.approx(np.cos(0.1) ** 40, abs=2e-3)
    assert layer.weight.grad.item() == pytest.approx(-40 * np.tan(0.1) * value.item(), rel=0.02)
    assert pickle.loads(pickle.dumps(layer))().item() == pytest.approx(value.item(), abs=2e-3)
    values, errors = EngineEvaluator(as_program(circuit), [observable]).measure(np.array([[0.1]]))
    assert abs(values - np.cos(0.1) ** 40) <= 2 * errors + 1e-12
    with pytest.raises(fsm.LimitError):
        fsm.CircuitLayer(circuit, [], observable, estimator=fsm.ExactEstimator())()


def test_a_layer_refuses_a_value_that_propagation_cannot_resolve():
    circuit, observable = kicked_ising(20, [62])
    layer = fsm.CircuitLayer(circuit, [], observable, initial_weights=[np.pi / 4])
    with work_limit(2e8), pytest.raises(fsm.LimitError, match="leaves an error of"):
        layer()


@pytest.mark.parametrize("wires", [[0, 1, 4, 2, 3], [2, 4, 3, 0, 1], [3, 1, 0, 4, 2]])
def test_the_real_client_measures_a_chain_in_two_bases_on_any_wires(cloud, wires):
    terms = [("ZZ", wires[k : k + 2], -1) for k in range(4)] + [("X", [w], -1) for w in wires]
    circuit = QuantumCircuit(5)
    circuit.rz(Parameter("a"), 0)
    backend = cloud.service().backend("ibm_a")
    own = evaluator(circuit, SparsePauliOp.from_sparse_list(terms, 5), backend, shots=64)
    assert own.values(np.ones((1, 1)))[0, 0] == pytest.approx(-4, abs=1.2)
    program = decode(cloud.jobs[0])
    assert program.shots * sum(item.size() for item in program.items) == own.cost(1).shots == 3 * 64


def test_an_exact_estimator_is_costed_at_its_own_shots():
    layer = fsm.CircuitLayer(
        fsm.ansatz.hea_ring(1, 1), [], "Z", estimator=fsm.ExactEstimator(shots=100)
    )
    assert layer.cost(3, gradients=False).shots == 300
