"""Transpiled circuits cost and measure the same as their logical form, and changes are found."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2, qaoa_ansatz, real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.equivalence import compare
from tests import reference

RING = SparsePauliOp.from_sparse_list([("ZZ", [q, (q + 1) % 5], 1) for q in range(5)], 5)
CIRCUITS = {
    "full": efficient_su2(6, reps=2, entanglement="full"),
    "wide ring": efficient_su2(40, reps=1, entanglement="circular"),
    "qaoa": qaoa_ansatz(RING, reps=2),
    "feature map": zz_feature_map(4).compose(real_amplitudes(4)),
}


def rows_for(circuit, seed=0):
    return np.random.default_rng(seed).uniform(0, 2 * np.pi, (3, circuit.num_parameters))


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("device", ["fez", "sherbrooke"])
@pytest.mark.parametrize("name", CIRCUITS)
def test_transpilation_leaves_the_rotations_as_they_were(name, device, level, request):
    circuit = CIRCUITS[name]
    backend = request.getfixturevalue(device)
    isa = transpile(circuit, backend, optimization_level=level, seed_transpiler=7)
    logical, physical = lower(circuit), lower(isa)
    assert compare(logical, physical, rows_for(circuit)).identical
    assert physical.simulated_qubits == logical.simulated_qubits
    if circuit.num_qubits < 10:
        expected = fsm.metric_tensor(circuit, rows_for(circuit))
        found = fsm.metric_tensor(isa, rows_for(circuit))
        np.testing.assert_allclose(found, expected, atol=1e-11 * abs(expected).max())


@given(st.integers(0, 2**32), st.sampled_from(["cz", "ecr", "rzz"]))
def test_random_circuits_keep_their_state(seed, entangler):
    circuit = reference.random_circuit(4, 10, np.random.default_rng(seed))
    line = [[q, q + 1] for q in range(5)]
    basis = ["rz", "sx", "x", entangler, *(["cz"] if entangler == "rzz" else [])]
    isa = transpile(circuit, basis_gates=basis, coupling_map=line, seed_transpiler=seed)
    found = compare(lower(circuit), lower(isa, parameters=circuit.parameters), rows_for(circuit))
    assert found.changed is False


@given(st.integers(0, 2**32))
def test_fidelity_of_different_circuits(seed):
    rng = np.random.default_rng(seed)
    first = reference.random_circuit(4, 5, rng, parameters=2)
    second = first.copy()
    gate = ["h", "x", "s", "t", "sx"][seed % 5]
    getattr(second, gate)(int(rng.integers(4)))
    second.cx(*rng.permutation(4)[:2].tolist())
    rows = rows_for(first, seed)
    overlaps = [np.vdot(reference.state(first, r), reference.state(second, r)) for r in rows]
    found = compare(lower(first), lower(second), rows).fidelity
    assert found == pytest.approx(np.abs(overlaps).min() ** 2, abs=1e-10)


def test_an_excited_ancilla_is_a_change():
    logical = real_amplitudes(2)
    physical = QuantumCircuit(3).compose(logical, [2, 0])
    physical.h(1)
    found = compare(lower(logical), lower(physical, logical_wires=[2, 0]), rows_for(logical))
    assert found.fidelity == pytest.approx(0.5)


@pytest.mark.parametrize("reps", [1, 20])
def test_a_lost_final_cx_shows_at_any_width(reps):
    short = efficient_su2(60, reps=reps, entanglement="pairwise")
    whole = short.copy()
    whole.cx(30, 31)
    assert compare(lower(whole), lower(short), rows_for(short)).changed


def with_t_gates(width):
    circuit = real_amplitudes(width, reps=0)
    for qubit in range(width - 2):
        circuit.t(qubit)
        circuit.cx(qubit, qubit + 1)
        circuit.h(qubit)
    for qubit, angle in enumerate(ParameterVector("last", width)):
        circuit.rx(angle, qubit)
    return circuit


def bound_brickwork(width):
    circuit = efficient_su2(width, reps=2, entanglement="pairwise")
    return circuit.assign_parameters(rows_for(circuit)[0])


@pytest.mark.parametrize("build", [with_t_gates, bound_brickwork])
def test_wide_circuits_with_constant_angles_are_checked(build, sherbrooke):
    circuit = build(40)
    isa = transpile(circuit, sherbrooke, optimization_level=3, seed_transpiler=3)
    found = compare(lower(circuit), lower(isa), rows_for(circuit))
    assert (found.changed, found.fidelity) == (False, pytest.approx(1, abs=1e-9))
    isa.rx(0.01, isa.layout.final_index_layout()[20])
    assert compare(lower(circuit), lower(isa), rows_for(circuit)).changed


def test_a_gate_without_effect_is_no_change_in_a_deep_circuit():
    short = efficient_su2(40, reps=12, entanglement="pairwise")
    whole = QuantumCircuit(40)
    whole.ry(Parameter("a"), 1)
    short = whole.compose(short)
    whole.cx(0, 1)
    whole.data.extend(short.data[1:])
    assert compare(lower(whole), lower(short), rows_for(short)).changed is False
