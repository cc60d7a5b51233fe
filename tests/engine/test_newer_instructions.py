"""Boxes and IBM's named variants of instructions act as the plain circuit does."""

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit_ibm_runtime.circuit import MeasureReset, MidCircuitMeasure, MidCircuitReset, XSlowGate
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import is_measurement, isa_fault, lower, steps_of, without_boxes

A, B = Parameter("a"), Parameter("b")


def plain():
    circuit = QuantumCircuit(2, 2)
    circuit.x(1)
    circuit.ry(A, 0)
    circuit.crx(B, 0, 1)
    return circuit


def newer():
    circuit = QuantumCircuit(2, 2)
    circuit.append(MidCircuitReset(), [0])
    circuit.append(MeasureReset(), [1], [1])
    circuit.append(XSlowGate(), [1])
    body = QuantumCircuit(2)
    body.ry(A, 1)
    with body.box():
        body.crx(B, 1, 0)
    circuit.box(body, [1, 0], [])
    with circuit.box():
        circuit.append(MidCircuitMeasure(), [0], [0])
    circuit.measure(1, 1)
    return circuit


def test_boxes_are_opened_in_order_on_their_wires():
    flat = without_boxes(newer())
    assert steps_of(flat)[3:5] == [("ry", (0,)), ("crx", (0, 1))]
    assert steps_of(flat) == steps_of(newer())
    assert sum(is_measurement(name) for name, _ in steps_of(flat)) == 2
    assert without_boxes(flat) is flat
    assert lower(newer()).circuit == flat


def test_the_device_check_looks_inside_boxes():
    backend = FakeManilaV2()
    circuit = transpile(plain(), backend, initial_layout=[2, 1], seed_transpiler=0)
    with circuit.box():
        circuit.cx(0, 1)
    assert isa_fault(circuit, backend.target) is None
    assert without_boxes(circuit).layout == circuit.layout
    with circuit.box():
        circuit.cx(0, 4)
    assert "cx on qubits [0, 4]" in isa_fault(circuit, backend.target)


@pytest.mark.parametrize("where", [{}, {"shots": 10**10}])
def test_the_layer_gives_the_plain_circuit_s_values_and_gradients(where):
    results = []
    for circuit in (plain(), newer()):
        layer = fsm.CircuitLayer(circuit, None, "ZZ", initial_weights=[0.7, 0.4], seed=0, **where)
        value = layer()
        results.append(torch.cat([value.detach(), *torch.autograd.grad(value, layer.weight)]))
    np.testing.assert_allclose(*results, atol=1e-4)


def test_a_device_without_the_variants_runs_them():
    layers = [fsm.CircuitLayer(c, None, "ZZ", backend=FakeManilaV2()) for c in (plain(), newer())]
    assert layers[0].cost(1).shots == layers[1].cost(1).shots


def test_a_simulated_device_runs_the_variants_in_a_placed_circuit():
    backend = FakeManilaV2()
    backend.target.add_instruction(MidCircuitReset(), dict(backend.target["reset"]))
    circuit = QuantumCircuit(5)
    circuit.append(MidCircuitReset(), [0])
    circuit.x(0)
    circuit.rz(A, 0)
    assert fsm.CircuitLayer(circuit, None, "IIIIZ", backend=backend, shots=200, seed=0)() < -0.7


def test_the_estimator_notices_a_change_inside_a_box():
    circuit = QuantumCircuit(1)
    for angle in (0.1, 2.0):
        circuit.clear()
        with circuit.box():
            circuit.ry(angle, 0)
        value = fsm.ExactEstimator().run([(circuit, "Z")]).result()[0].data.evs
        np.testing.assert_allclose(value, np.cos(angle))


def test_pairs_are_one_observable_and_a_list_of_them_is_many():
    pairs, weights = [("IZ", 0.5), ["ZZ", 2]], [0.7, 0.4]
    separate = fsm.CircuitLayer(plain(), None, ["IZ", "ZZ"], initial_weights=weights)().detach()
    total = separate @ torch.tensor([0.5, 2], dtype=torch.float64)
    for observables, expected in ((pairs, [total]), ([pairs, "IZ"], [total, separate[0]])):
        layer = fsm.CircuitLayer(plain(), None, observables, initial_weights=weights)
        np.testing.assert_allclose(layer().detach(), expected)
    assert fsm.minimize(plain(), pairs, steps=100, seed=0).fun < -2
