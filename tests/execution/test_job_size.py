"""The stated cost and the job limits, against the programs that the real client makes."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime import EstimatorV2, server_side
from qiskit_ibm_runtime.executor_estimator.prepare import prepare
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.execution import Run
from qiskit_fsmetric.execution.packing import Part, fill_jobs
from tests.cloud import Cloud
from tests.examples import OBSERVABLES
from tests.execution.on_cloud import vqe
from tests.molecules import MOLECULES

# From IBM's guide "Job limits". Each qubit is also initialised, for 50.
INSTRUCTIONS = {"barrier": 0, "rz": 1, "delay": 1, "sx": 2, "x": 2, "cx": 5, "cz": 5, "measure": 10}


def sent_by_client(estimator, pub):
    """The shots of a job, and the control instructions of its busiest qubit."""
    program, _ = prepare([pub], estimator.options, backend=estimator.backend())
    instructions = np.zeros(pub.circuit.num_qubits, int)
    for item in program.items:
        instructions += 50 * item.size()
        for gate in item.circuit.data:
            wires = [item.circuit.find_bit(qubit).index for qubit in gate.qubits]
            instructions[wires] += INSTRUCTIONS[gate.name] * item.size()
    return program.shots * sum(item.size() for item in program.items), instructions.max()


@pytest.mark.parametrize(
    "options",
    [
        {"resilience_level": 0},
        {"default_shots": 1000},
        {"resilience_level": 2, "default_precision": 0.1},
        {"resilience": {"measure_noise_learning": {"num_randomizations": 1024}}},
        {"twirling": {"num_randomizations": 7, "enable_gates": True}},
        {"twirling": {"num_randomizations": 3, "shots_per_randomization": 10}},
        {"resilience": {"zne_mitigation": True, "zne": {"noise_factors": [1, 3, 5, 7]}}},
        {"dynamical_decoupling": {"enable": True, "sequence_type": "XY4"}},
    ],
)
def test_shots_are_stated_as_sent_and_instructions_are_bounded(options):
    estimator = EstimatorV2(FakeManilaV2(), options)
    run = Run("test", {}, estimator=estimator, seed=0)
    experiment = run.experiment(efficient_su2(3, reps=2), OBSERVABLES, placed=False)
    shots, instructions = sent_by_client(estimator, experiment.pub(np.ones((3, 18))))
    assert run.jobs.cost([(experiment, 3)]).shots == shots
    sent = run.device.overhead()
    circuits = 3 * experiment.row_cost(sent).circuits * sent.randomizations
    bound = circuits * experiment.instructions(sent) + 67 * sent.calibrations
    assert instructions <= bound < 2 * instructions


@pytest.mark.parametrize("name", ["H2", "LiH", "H4"])
def test_the_bases_of_a_molecule_are_counted_as_the_client_groups_them(name):
    hamiltonian = SparsePauliOp.from_list(MOLECULES[name]["hamiltonian"])
    estimator = EstimatorV2(GenericBackendV2(9, seed=0))
    run = Run("test", {}, estimator=estimator, seed=0)
    circuit = efficient_su2(hamiltonian.num_qubits, reps=1)
    experiment = run.experiment(circuit, [hamiltonian], placed=False)
    shots, _ = sent_by_client(estimator, experiment.pub(np.ones((1, circuit.num_parameters))))
    assert run.jobs.cost([(experiment, 1)]).shots == shots


@pytest.mark.parametrize(("device", "qubits", "reps"), [("fez", 10, 8), ("manila", 5, 30)])
def test_a_full_job_can_be_validated_and_decoded(monkeypatch, tmp_path, device, qubits, reps):
    backend = Cloud(monkeypatch, {"ibm_a": device}).service().backend("ibm_a")
    estimator = EstimatorV2(backend, {"default_shots": 1024})
    run = Run("test", {}, estimator=estimator, checkpoint=tmp_path, seed=0)
    circuit = efficient_su2(qubits, reps=reps)
    experiment = run.experiment(circuit, [SparsePauliOp("Z" * qubits)], placed=False)
    jobs = fill_jobs([Part(0, 0, 9000)], [experiment], run.device, None)
    rows = [parts[0].stop - parts[0].start for parts, _ in jobs]
    assert sum(rows) == 9000
    one, two = (
        np.array(sent_by_client(estimator, experiment.pub(angles)))
        for angles in (np.ones((count, circuit.num_parameters)) for count in (1, 2))
    )
    shots, instructions = one + (max(rows) - 1) * (two - one)
    assert 0.7 < max(instructions / 26.8e6, shots * backend.num_qubits / 250e6) <= 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_server_side_estimator_is_costed_or_refused(cloud):
    backend = cloud.service().backend("ibm_a")

    def shots(**options):
        estimator = server_side.Estimator(backend, options)
        with pytest.raises(fsm.BudgetError) as refusal:
            vqe(cloud, estimator=estimator, steps=0, shots=4096, budget=0)
        return refusal.value.cost.shots

    assert [shots(resilience_level=level) for level in range(3)] == [4096, 2 * 4096, 4 * 4096]
    for resilience in (
        {"pec_mitigation": True},
        {"zne_mitigation": True, "zne": {"amplifier": "pea"}},
        {"layer_noise_learning": {"max_layers_to_learn": 9}},
    ):
        with pytest.raises(fsm.InputError, match="cannot be foreseen"):
            shots(resilience=resilience)
    assert not cloud.jobs


@pytest.mark.parametrize("angle", [0.3, Parameter("b")], ids=["fixed", "trained"])
@pytest.mark.parametrize(
    "options",
    [
        {"resilience_level": 2},
        {"resilience": {"zne_mitigation": True}},
        {"twirling": {"enable_gates": True}},
    ],
)
def test_mitigation_that_cannot_act_on_rzz_is_refused_first(options, angle):
    backend = GenericBackendV2(2, ["rx", "rz", "x", "sx", "rzz", "cz"], noise_info=False, seed=0)
    circuit = QuantumCircuit(2)
    circuit.rx(Parameter("a"), 0)
    circuit.rzz(angle, 0, 1)
    with pytest.raises(fsm.InputError, match="use_fractional_gates=False"):
        fsm.CircuitLayer(circuit, [], "XX", estimator=EstimatorV2(backend, options))


def test_the_twirling_that_can_act_on_rzz_is_let_through():
    backend = GenericBackendV2(2, ["rx", "rz", "x", "sx", "rzz", "cz"], noise_info=False, seed=0)
    estimator = EstimatorV2(backend, {"twirling": {"enable_gates": True, "group": "local_pauli"}})
    circuit = QuantumCircuit(2)
    circuit.rzz(Parameter("a"), 0, 1)
    run = Run("test", {}, estimator=estimator)
    experiment = run.experiment(circuit, [SparsePauliOp("XX")], placed=True)
    program, _ = prepare([experiment.pub(np.ones((1, 1)))], estimator.options)
    sent = program.shots * sum(item.size() for item in program.items)
    assert run.jobs.cost([(experiment, 1)]).shots == sent
