import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, transpile
from qiskit.circuit import Instruction, Parameter
from qiskit.circuit.library import efficient_su2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties, QubitProperties, Target

import qiskit_fsmetric as fsm
from qiskit_fsmetric._noise import circuit_channels, lower_with_noise, noise_source
from tests.noise.reference import line_device


def idling(circuit, target):
    """Each wire's idle time in nanoseconds, read back from its channels."""
    times = np.zeros(circuit.num_qubits)
    for channel in circuit_channels(circuit, noise_source(target)):
        if channel.kind == "idle":
            (wire,) = channel.wires
            times[wire] -= np.log(channel.fidelities[3]) * target.qubit_properties[wire].t1 * 1e9
    return times.round(6).tolist()


def ladder():
    circuit = QuantumCircuit(4)
    circuit.delay(7000, 2)
    circuit.sx(0)
    circuit.cz(0, 1)
    circuit.cz(1, 2)
    circuit.delay(0.1, 1, unit="us")
    circuit.cz(0, 1)
    return circuit


def test_idling_starts_at_the_first_gate_and_keeps_delays():
    assert idling(ladder(), line_device(4)) == [500, 100, 500, 0]


@pytest.mark.parametrize("measured", [[0], [2], [0, 1, 2, 3]])
def test_final_measurements_change_nothing(measured):
    circuit = ladder()
    circuit.add_register(ClassicalRegister(4))
    circuit.measure(measured, measured)
    assert idling(circuit, line_device(4)) == idling(ladder(), line_device(4))


def test_scheduling_as_late_as_possible_changes_nothing_and_as_soon_adds_idling():
    target = line_device(5)
    circuit = efficient_su2(4, reps=1, entanglement="linear").assign_parameters(np.arange(1, 17))
    circuit.measure_all()
    plain, late, soon = (
        sum(
            idling(
                transpile(circuit, target=target, scheduling_method=m, seed_transpiler=0), target
            )
        )
        for m in (None, "alap", "asap")
    )
    assert late == pytest.approx(plain)
    assert soon > plain


@pytest.mark.parametrize(
    ("t1", "t2", "fidelities"),
    [
        (1e-6, 9e-6, [(np.exp(-0.5), np.exp(-1))]),
        (1e-6, None, [(np.exp(-0.5), np.exp(-1))]),
        (None, 1e-6, [(np.exp(-1), 1)]),
        (None, np.nan, []),
    ],
)
def test_t2_is_capped_and_missing_figures_mean_no_noise(t1, t2, fidelities):
    target = line_device(2)
    target.qubit_properties = [QubitProperties(t1, t2), QubitProperties()]
    target.update_instruction_properties("x", (0,), InstructionProperties())
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.delay(1, 0, unit="us")
    found = [
        (c.fidelities[1], c.fidelities[3])
        for c in circuit_channels(circuit, noise_source(target))
        if c.kind != "readout"
    ]
    np.testing.assert_allclose(found, fidelities)


def test_error_data_is_detected():
    assert noise_source(GenericBackendV2(2)).is_noisy
    assert not noise_source(Target.from_configuration(["rz", "sx", "cz"], 2)).is_noisy


def test_bad_noise_is_refused():
    circuit = QuantumCircuit(3)
    circuit.rz(Parameter("a"), 0)
    circuit.cz(0, 2)
    with pytest.raises(fsm.InputError, match=r"cz on qubits \[0, 2\]"):
        fsm.gradient_variance(circuit, noise=line_device(3))
    with pytest.raises(fsm.InputError, match="3 qubits, and the device has 2"):
        fsm.gradient_variance(circuit, noise=line_device(2))
    with pytest.raises(fsm.InputError, match="backend or a Target"):
        fsm.gradient_variance(circuit, noise="fake_fez")
    waiting = QuantumCircuit(1)
    waiting.delay(Parameter("t"), 0)
    with pytest.raises(fsm.FSMetricError, match="known length"):
        fsm.gradient_variance(waiting, noise=line_device(2))


def test_gates_in_a_box_have_the_noise_that_they_have_outside():
    target, boxed = line_device(4), QuantumCircuit(4)
    boxed.x(3)
    with boxed.box():
        boxed.compose(ladder(), inplace=True)
    plain = ladder()
    plain.data.insert(0, boxed.data[0])
    found, expected = (circuit_channels(c, noise_source(target)) for c in (boxed, plain))
    assert found == expected
    assert len(lower_with_noise(boxed, found)[1].channels) == len(found)


def test_a_second_kind_of_measurement_has_its_own_error_and_ends_the_idling():
    target, circuit = line_device(4), ladder()
    second = Instruction("measure_2", 1, 1, [])
    target.add_instruction(second, {(2,): InstructionProperties(2e-6, 0.2)})
    circuit.add_register(ClassicalRegister(1))
    circuit.append(second, [2], [0])
    assert idling(circuit, target) == idling(ladder(), target)
    readout = {c.wires: c for c in circuit_channels(circuit, noise_source(target))[-4:]}
    assert readout[2,].fidelities[3] == pytest.approx(0.6)
