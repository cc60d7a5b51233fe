import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import qaoa_ansatz
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from tests.examples import ANSATZ, ISING, ISING_GROUND, reference_values

A, B, C = map(Parameter, "abc")


def test_each_step_finds_the_minimum_along_one_parameter():
    circuit = QuantumCircuit(2, global_phase=C)
    circuit.ry(0.3 - 2.5 * A, 0)
    circuit.cx(0, 1)
    circuit.ry(B / 3, 1)
    seen = []
    settings = {"initial_point": [0.4, 1.0, 0.5], "optimizer": "nft", "callback": seen.append}
    fsm.minimize(circuit, ISING, steps=3, **settings)
    for column, step in enumerate(seen):
        line = step.x + np.outer(np.linspace(-10, 10, 101), np.eye(3)[column])
        assert min(reference_values(circuit, [ISING], x)[0] for x in line) >= step.fun - 1e-12
    assert seen[-1].x[2] == 0.5


def test_shots_bring_it_near_the_ground_state():
    result = fsm.minimize(ANSATZ, ISING, optimizer="NFT", steps=24, shots=1024, seed=0)
    assert reference_values(ANSATZ, [ISING], result.x)[0] < ISING_GROUND + 0.05


def test_a_value_that_is_no_sinusoid_is_refused():
    cost, squared = SparsePauliOp(["ZZI", "IZZ"]), QuantumCircuit(1)
    with pytest.raises(fsm.InputError, match="is in 3"):
        fsm.minimize(qaoa_ansatz(cost), cost, optimizer="nft")
    squared.ry(A * A, 0)
    with pytest.raises(fsm.InputError, match="linear"):
        fsm.minimize(squared, "Z", optimizer="nft")
    with pytest.raises(fsm.InputError, match="no options"):
        fsm.minimize(ANSATZ, ISING, optimizer="nft", options={"learning_rate": 1})
