"""The circuits of a result run as they are."""

import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import isa_fault
from tests.examples import ANSATZ, ISING, reference_values

MANILA = FakeManilaV2()
WHERE = [{}, {"shots": 256}, {"backend": MANILA}, {"backend": MANILA, "tailor": False, "copies": 1}]


@pytest.mark.parametrize("where", WHERE)
def test_the_bound_circuit_has_the_value_of_the_users_circuit(where):
    result = fsm.minimize(ANSATZ, ISING, steps=2, initial_point="uniform", seed=0, **where)
    result = pickle.loads(pickle.dumps(result))
    value = StatevectorEstimator().run([(result.circuit, result.observable)]).result()[0].data.evs
    assert value == pytest.approx(reference_values(ANSATZ, [ISING], result.x)[0], abs=1e-9)
    assert result.sampler_circuit is None
    assert "backend" not in where or not isa_fault(result.circuit, MANILA.target)
    assert (result.stderr > 0) == (result.seconds > 0) == bool(where)
    assert "after 2 steps" in repr(result)


@pytest.mark.parametrize("placed", [False, True])
@pytest.mark.parametrize("where", [{}, {"backend": MANILA}])
def test_the_sampler_circuit_has_its_bits_in_logical_order(where, placed):
    circuit = QuantumCircuit(4)
    circuit.ry(Parameter("a"), 0)
    circuit.cx(0, 3)
    circuit.x(1)
    circuit.measure_all()
    if placed:
        circuit = transpile(circuit, MANILA, initial_layout=[4, 2, 1, 0], seed_transpiler=0)
    # Tailoring may drop qubit 1, which the observable does not see.
    settings = {"initial_point": [np.pi], "steps": 0, **where}
    result = fsm.minimize(circuit, SparsePauliOp("ZIII"), **settings)
    sampled = StatevectorSampler().run([result.sampler_circuit], shots=8).result()[0]
    assert sampled.data.meas.get_counts() == {"1011": 8}
    assert "measure" not in result.circuit.count_ops()
