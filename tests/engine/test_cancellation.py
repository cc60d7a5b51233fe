"""Cancelling gates that are written in other ways must never change an overlap."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Statevector, random_unitary

from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._sim import compare

NO_VALUES = np.zeros((1, 0))


def blocks(width, layers, rng, most=(3, 3)):
    """Pairs of neighbours get CX gates, up to `most` in even and odd layers, amid random gates."""
    circuit = QuantumCircuit(width)
    for layer in range(layers):
        for first in range(layer % 2, width - 1, 2):
            for _ in range(rng.integers(1, most[layer % 2] + 1)):
                for qubit in (first, first + 1):
                    circuit.u(*rng.uniform(0, 2 * np.pi, 3), qubit)
                circuit.cx(*rng.permutation([first, first + 1]).tolist())
    return circuit


def rebuilt(circuit, seed):
    basis = ["rz", "sx", "x", ["cz", "ecr"][seed % 2]]
    return transpile(circuit, basis_gates=basis, optimization_level=2, seed_transpiler=seed)


@pytest.mark.parametrize("seed", range(30))
def test_the_fidelity_is_that_of_the_statevectors(seed):
    rng = np.random.default_rng(seed)
    first = blocks(4, 4, rng)
    second, fault = first.copy(), QuantumCircuit(4)
    qubits = rng.permutation(4)[:2].tolist()
    [
        lambda: fault.s(qubits[0]),
        lambda: fault.cz(*qubits),
        lambda: fault.rx(1e-3, qubits[0]),
        lambda: fault.rzz(0.4, *qubits),
        lambda: fault.unitary(random_unitary(4, seed), qubits),
    ][seed % 5]()
    second.data.insert(int(rng.integers(6, len(second))), fault.data[0])
    second = rebuilt(second, seed)
    expected = abs(Statevector(first).inner(Statevector(second))) ** 2
    found = compare(lower(first), lower(second), NO_VALUES)
    assert found.fidelity == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("seed", range(2))
def test_rebuilt_blocks_between_single_gates_are_decided_in_a_wide_and_deep_circuit(seed):
    circuit = blocks(30, 14, np.random.default_rng(seed), most=(3, 1))
    assert compare(lower(circuit), lower(rebuilt(circuit, seed)), NO_VALUES).changed is False
