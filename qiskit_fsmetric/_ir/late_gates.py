"""Exact decompositions of gates that Qiskit defines only once their Parameters are bound."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit.circuit import Operation, Parameter, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate
from qiskit.quantum_info import Pauli, SparsePauliOp
from scipy.linalg import hadamard

from ..errors import LimitError, UnsupportedCircuitError
from .expressions import Jet

MAX_QUBITS = 8
"""Both decompositions grow as 4^qubits."""


def is_late_gate(operation: Operation) -> bool:
    """Whether this is an unbound HamiltonianGate, or the instruction of `raw_feature_vector`."""
    known = isinstance(operation, HamiltonianGate) or operation.name == "ParameterizedInitialize"
    return known and operation.is_parameterized()


def has_late_gate(circuit: QuantumCircuit) -> bool:
    """Whether the circuit holds one at any depth, so that the transpiler cannot take it."""
    custom = (
        g.operation for g in circuit.data if g.is_parameterized() and not g.is_standard_gate()
    )
    return any(is_late_gate(g) or (g.definition and has_late_gate(g.definition)) for g in custom)


def _require_narrow(operation: Operation) -> None:
    if operation.num_qubits > MAX_QUBITS:
        raise LimitError(
            f"The instruction {operation.name!r} has Parameters and {operation.num_qubits} qubits; "
            f"the limit is {MAX_QUBITS}."
        )


def evolution_circuit(gate: HamiltonianGate) -> QuantumCircuit:
    """Write exp(−iHt) as commuting rotations: H's own terms, or those of its eigenbasis."""
    _require_narrow(gate)
    matrix, time = gate.params
    terms, basis = _pauli_terms(matrix), None
    if not all(terms.paulis.commutes(pauli).all() for pauli in terms.paulis):
        energies, basis = np.linalg.eigh(matrix)
        terms = _pauli_terms(np.diag(energies))
    circuit = QuantumCircuit(gate.num_qubits)
    if basis is not None:
        circuit.unitary(basis.conj().T, circuit.qubits)
    for label, weight in terms.to_list():
        if set(label) != {"I"}:
            circuit.append(PauliEvolutionGate(Pauli(label), weight.real * time), circuit.qubits)
    if basis is not None:
        circuit.unitary(basis, circuit.qubits)
    return circuit


def _pauli_terms(matrix: np.ndarray) -> SparsePauliOp:
    scale = np.abs(matrix).max() or 1.0
    return scale * SparsePauliOp.from_operator(matrix / scale, atol=1e-14, rtol=1e-14)


class Branching:
    """The angle 2·atan2(b, a) that divides an amplitude between two halves of a real vector.

    The halves are affine in the Parameters. a and b are their norms or, if they have one entry,
    that entry with its sign. The vector's own norm cancels.
    """

    text = "of an amplitude encoding"

    def __init__(self, parameters: Sequence[Parameter], halves: np.ndarray) -> None:
        """`halves` is (2, entries, parameters + 1), with the constants last."""
        self.parameters = parameters
        self._halves = halves
        self.columns: list[int] = []

    def on(self, columns: Mapping[Parameter, int]) -> Branching:
        """Return a copy that reads its Parameters from these columns."""
        placed = Branching(self.parameters, self._halves)
        placed.columns = [columns[parameter] for parameter in self.parameters]
        return placed

    def evaluate(self, rows: np.ndarray, order: int = 0) -> list[np.ndarray]:
        """Return the value and the first `order` derivatives, as an Expression does."""
        values = np.vstack([rows[:, self.columns].T, np.ones(len(rows))])
        with np.errstate(all="ignore"):
            a, b = (_length(half, values, order) for half in self._halves)
            parts = (b * a**-1.0).apply("arctan").parts
        # The derivatives of arctan(b/a) hold in every quadrant; 0/0 stays NaN, and is refused.
        parts[0] = np.where(np.isnan(parts[0]), np.nan, np.arctan2(b.parts[0], a.parts[0]))
        return [2 * part for part in parts]

    @cached_property
    def symbolic(self) -> ParameterExpression:
        """The same angle as a Qiskit expression, by the half-angle formula."""
        variables = np.array([*self.parameters, 1.0], dtype=object)
        a, b = (
            entries[0] if len(entries) == 1 else (entries @ entries) ** 0.5
            for entries in self._halves @ variables
        )
        return 4 * (b / ((a * a + b * b) ** 0.5 + a)).arctan()


def _length(half: np.ndarray, values: np.ndarray, order: int) -> Jet:
    entries, slopes = half @ values, half[:, :-1]
    if len(half) == 1:
        return Jet([entries[0], slopes.T, np.zeros((1, 1, 1))][: order + 1])
    parts = [(entries**2).sum(axis=0)]
    if order > 0:
        parts.append(2 * slopes.T @ entries)
    if order > 1:
        parts.append(2 * (slopes.T @ slopes)[..., None])
    return Jet(parts) ** 0.5


@dataclass(frozen=True, eq=False)
class BranchingSum:
    """A gate's angle that is a weighted sum of Branchings."""

    branchings: Sequence[Branching]
    weights: np.ndarray

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.branchings[0].parameters

    def __rmul__(self, factor: float) -> BranchingSum:
        return BranchingSum(self.branchings, factor * self.weights)


def amplitude_gates(
    operation: Operation,
) -> Iterator[tuple[str, tuple[int, ...], tuple[float | BranchingSum, ...]]]:
    """Prepare real amplitudes from |0⟩ by uniformly controlled RY gates (quant-ph/0407010).

    Those angles have no derivative where half of a block is zero, as it often is in data. So they
    prepare the vector in a basis tilted by odd angles, and a last layer turns it back.
    """
    _require_narrow(operation)
    qubits = operation.num_qubits
    parameters, vector = _affine_amplitudes(operation.params)
    tilts = [math.sqrt(2 + math.e * qubit) % 1 + 0.7 for qubit in range(qubits)]
    for qubit, tilt in enumerate(tilts):
        cos, sin = math.cos(tilt / 2), math.sin(tilt / 2)
        pairs = vector.reshape(-1, 2, 2**qubit * vector.shape[1])
        vector = (np.array([[cos, -sin], [sin, cos]]) @ pairs).reshape(vector.shape)
    for controls in range(qubits):
        target, count = qubits - 1 - controls, 2**controls
        blocks = vector.reshape(count, 2, 2**target, -1)
        branchings = [Branching(parameters, halves) for halves in blocks]
        walsh = hadamard(count) / count
        gray = [step ^ step >> 1 for step in range(count)]
        for code, following in zip(gray, [*gray[1:], 0], strict=True):
            yield "ry", (target,), (BranchingSum(branchings, walsh[code]),)
            if controls:
                yield "cx", (target + (code ^ following).bit_length(), target), ()
    for qubit, tilt in enumerate(tilts):
        yield "ry", (qubit,), (-tilt,)


def _affine_amplitudes(
    amplitudes: Sequence[complex | ParameterExpression],
) -> tuple[list[Parameter], np.ndarray]:
    """Return the Parameters, and each amplitude's slopes by them followed by its constant."""
    held = (sorted(getattr(each, "parameters", ()), key=str) for each in amplitudes)
    place = {p: k for k, p in enumerate(dict.fromkeys(p for own in held for p in own))}
    matrix = np.zeros((len(amplitudes), len(place) + 1))
    try:
        for row, amplitude in zip(matrix, amplitudes, strict=True):
            if isinstance(amplitude, ParameterExpression):
                for parameter in amplitude.parameters:
                    row[place[parameter]] = float(amplitude.gradient(parameter))
                amplitude = amplitude.bind_all(dict.fromkeys(amplitude.parameters, 0.0))
            row[-1] = float(np.real_if_close(amplitude).item())
    except (TypeError, RuntimeError, ZeroDivisionError):
        raise UnsupportedCircuitError(
            "Amplitudes with Parameters must be real, and linear in them. Compute them beforehand, "
            "and give them as the inputs."
        ) from None
    return list(place), matrix
