"""`shots` against parameter-shift gradients from sampled measurements."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import qaoa_ansatz, real_amplitudes
from qiskit.quantum_info import SparseObservable, SparsePauliOp, Statevector

import qiskit_fsmetric as fsm
from qiskit_fsmetric.measures.variance.shift_rule import _measurement_bases
from tests.molecules import uccsd
from tests.noise.reference import line_device

ISING = SparsePauliOp(["IZZ", "ZZI", "IIX", "IXI", "XII", "III"], [1, 0.8, 0.5, 0.5, -0.3, 4])
GATES = [("ry", 0), ("ry", 1), ("ry", 2), ("rzz", 0, 1), ("rzz", 1, 2), ("rx", 0), ("rx", 2)]
SHARED = np.array([[1, 0], [0.5, 0], [0, 0.7], [0, 2], [0, 2], [1, -1], [3, 0]])


def circuit_of(angles):
    circuit = QuantumCircuit(3)
    for (name, *qubits), angle in zip(GATES, angles, strict=True):
        getattr(circuit, name)(angle, *qubits)
    return circuit


def measured_energies(angles, shots, repeats, rng):
    state, energies = Statevector(circuit_of(angles)), 0
    turn = QuantumCircuit(3)
    turn.h(range(3))
    for terms, measured in ((ISING[:2], state), (ISING[2:5], state.evolve(turn))):
        labels = [label.replace("X", "Z") for label in terms.paulis.to_labels()]
        outcomes = SparsePauliOp(labels, terms.coeffs).to_matrix().diagonal().real
        energies += rng.multinomial(shots, measured.probabilities(), repeats) @ outcomes / shots
    return energies, state.expectation_value(ISING).real - 4


@pytest.mark.parametrize(
    ("slopes", "bounds", "method"),
    [
        (SHARED, (0.1, 0.3), "auto"),
        (SHARED, (0, 2 * np.pi), "auto"),
        (np.eye(7), (0, 2 * np.pi), "pauli-paths"),
    ],
)
def test_at_that_many_shots_the_noise_equals_the_root_mean_square(slopes, bounds, method):
    weights, rng = ParameterVector("w", slopes.shape[1]), np.random.default_rng(0)
    circuit = circuit_of(
        [sum(s * w for s, w in zip(row, weights, strict=True) if s) for row in slopes]
    )
    result = fsm.gradient_variance(circuit, ISING, distribution=bounds, method=method, seed=0)
    assert result.circuits == 2 * 2 * len(GATES)

    each, points, noise = 100, 24, 0.0
    for row in rng.uniform(*bounds, (points, len(weights))):
        errors = []
        for shift in np.pi / 2 * np.eye(len(GATES)):
            up, down = (measured_energies(slopes @ row + s, each, 30, rng) for s in (shift, -shift))
            errors.append((up[0] - up[1] - down[0] + down[1]) / 2)
        spent = each * 2 * 2 * np.count_nonzero(slopes, axis=0)
        noise += np.square(slopes.T @ errors).mean(axis=1) @ spent / points
    assert noise / result.shots == pytest.approx(result.mean_square, rel=0.2)


@pytest.mark.parametrize("method", ["statevector", "pauli-paths"])
def test_terms_that_share_their_shots_share_their_noise(method):
    # In a GHZ state ΣZ is ±4, with the variance 16·sin²: one shot, as for a single Z.
    circuit = QuantumCircuit(4)
    circuit.ry(Parameter("a"), 0)
    circuit.cx(0, [1, 2, 3])
    total = SparsePauliOp(["IIIZ", "IIZI", "IZII", "ZIII"])
    assert fsm.gradient_variance(circuit, total, method=method, seed=0).shots == pytest.approx(
        1, rel=0.15
    )


def test_a_steep_start_is_cheap_though_its_variance_vanishes():
    circuit, energy = uccsd("H2")
    double = circuit.parameters[2]
    start = {"distribution": {tuple(circuit.parameters): (-1e-4, 1e-4)}, "seed": 0}
    result = fsm.gradient_variance(circuit, energy, wrt=double, **start)
    assert result.total < 1e-7
    assert result.mean_square == pytest.approx(0.362**2, rel=0.01)
    # 8 rotations of slope 1/4 and 5 bases; shifted, the state is half excited, 1.59 Ha higher.
    assert result.shots == pytest.approx(8 * 5 * 0.5 * (1.59 / 2) ** 2 / 0.362**2, rel=0.05)

    target = line_device(4, strength=0.1)
    routed = transpile(circuit, target=target, seed_transpiler=0)
    noisy = fsm.gradient_variance(
        routed, energy, noise=target, observable_layout="logical", **start
    )
    assert 0.1 < noisy.retained < 1 and noisy.retained_stderr < 0.03
    assert result.shots < noisy.shots < 2000 and not noisy.shots_is_bound


def test_every_gate_of_a_shared_parameter_is_shifted_and_billed():
    edges = [("ZZ", [q, (q + 1) % 40], 1) for q in range(40)]
    cut = SparsePauliOp.from_sparse_list(edges, 40)
    result = fsm.gradient_variance(qaoa_ansatz(cut), cut, seed=0)
    # 40 gates of slope 2 and V ≈ 40, against a mean square of 40².
    assert result.shots == pytest.approx(160, rel=0.2)
    assert result.circuits == 160
    assert result.seconds == pytest.approx(2 + 161 * 64 * 350e-6)


def test_very_many_terms_are_grouped_into_valid_bases():
    rng = np.random.default_rng(0)
    labels = ["".join(row) for row in rng.choice(list("IIIXYZ"), (1600, 9))]
    bases = _measurement_bases(SparsePauliOp(labels).paulis)
    assert bases.max() < 600
    for basis in range(bases.max() + 1):
        letters = zip(*np.array(labels)[bases == basis], strict=True)
        assert all(len(set(column) - {"I"}) <= 1 for column in letters)


def test_a_projector_too_long_to_expand():
    circuit, angle = real_amplitudes(17, reps=0), 0.3
    options = {"distribution": (angle, angle + 1e-6), "samples": 32, "seed": 0}
    result = fsm.gradient_variance(circuit, SparseObservable("0" * 17), **options)
    others = np.cos(angle / 2) ** 32
    slope, shifted = others * np.sin(angle) / 2, others * (1 + np.sin([angle, -angle])) / 2
    assert result.mean_square == pytest.approx(17 * slope**2, rel=1e-4)
    assert result.shots == pytest.approx((shifted * (1 - shifted)).mean() / slope**2, rel=1e-3)
