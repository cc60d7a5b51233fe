import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import Statevector, partial_trace, purity

import qiskit_fsmetric as fsm
from qiskit_fsmetric.measures.sampling import Sampler
from tests.noise.reference import line_device


def test_it_is_the_mean_of_meyer_wallach_on_the_logical_qubits():
    circuit = efficient_su2(3, reps=1, entanglement="circular")
    measures = []
    for row in Sampler(tuple(circuit.parameters), None, 1).rows(0, 20):
        state = Statevector(circuit.assign_parameters(row))
        purities = [purity(partial_trace(state, rest)).real for rest in ([0, 1], [0, 2], [1, 2])]
        measures.append(2 * (1 - np.mean(purities)))
    routed = transpile(circuit, target=line_device(5), initial_layout=[0, 2, 4], seed_transpiler=0)
    for each in (circuit, routed):
        result = fsm.entangling_capability(each, samples=20, seed=1)
        assert result.mean == pytest.approx(np.mean(measures))
        assert result.stderr == pytest.approx(1.4 * np.std(measures, ddof=1) / np.sqrt(20))


@pytest.mark.parametrize("method", ["statevector", "pauli-paths"])
@pytest.mark.parametrize("pairs", [1, 50])
def test_entangled_pairs_score_a_half(method, pairs):
    circuit = QuantumCircuit(2 * pairs)
    for pair, angle in enumerate(ParameterVector("a", pairs)):
        circuit.ry(angle, 2 * pair)
        circuit.cx(2 * pair, 2 * pair + 1)
    result = fsm.entangling_capability(circuit, method=method, seed=0)
    assert result.mean == pytest.approx(0.5, abs=4 * result.stderr + 1e-12)


def test_paths_match_the_statevector():
    circuit = efficient_su2(6, reps=2, entanglement="linear")
    states = fsm.entangling_capability(circuit, samples=4000, seed=0)
    paths = fsm.entangling_capability(circuit, samples=100_000, method="pauli-paths", seed=0)
    assert paths.mean == pytest.approx(states.mean, abs=4 * np.hypot(paths.stderr, states.stderr))


def test_fixed_states_score_exactly():
    circuit = QuantumCircuit(4)
    circuit.rz(ParameterVector("a", 1)[0], 3)
    assert fsm.entangling_capability(circuit).mean == 0
    circuit.h(0)
    circuit.cx(0, [1, 2])
    assert fsm.entangling_capability(circuit).mean == 0.75
