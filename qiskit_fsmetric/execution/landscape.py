"""What a device reports on average, as a function of the user's parameters."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import PauliList, SparsePauliOp

from .._ir import AngleMap, Program
from .._noise import Mitigated, NoiseSource, mitigated
from .._sim import CheapestExpectations
from .._util.limits import OPERATIONS_PER_SECOND
from .readout import varies

_ALWAYS_EXACT_QUBITS = 16
TOLERANCE = 2e-3
"""Of a propagated value, as a share of the sum of the observable's absolute coefficients."""
_CALL = 1e-3 * OPERATIONS_PER_SECOND
"""The work that stands for a call's own Python."""


class DeviceForm(NamedTuple):
    """One copy of a circuit on a device, with its observable as Pauli terms.

    Attributes:
        angles: From the user's parameters to the angles of the gates.
        gates: For each of the program's Parameters, the gate whose angle it is.
        coefficients: Of the `terms`.
    """

    program: Program
    angles: AngleMap
    gates: list[int]
    terms: list[SparsePauliOp]
    coefficients: np.ndarray

    @property
    def paulis(self) -> PauliList:
        return PauliList([term.paulis[0] for term in self.terms])


class Reading(NamedTuple):
    """Values (rows,), their truncation errors, the terms' means (rows, terms), and gradients."""

    values: np.ndarray
    errors: np.ndarray
    means: np.ndarray
    gradients: np.ndarray


class Landscape:
    """The mean of an observable under one level of noise, or without noise and then damped.

    Args:
        damping: Multiplies every Pauli term but the identity.

    Attributes:
        squares: The square of one shot's outcome, for each term.
    """

    def __init__(
        self, form: DeviceForm, expectations: _Terms, squares: np.ndarray, damping: float = 1.0
    ) -> None:
        self._form, self._terms, self.squares, self._damping = form, expectations, squares, damping
        self.varies = varies(SparsePauliOp(form.paulis))

    @classmethod
    def noisy(cls, form: DeviceForm, source: NoiseSource) -> Landscape:
        """Return the landscape under IBM's default options."""
        run = mitigated(form.program.circuit, source, {})
        return cls(form, _Terms(form, run.sources[0]), run.gains(form.paulis) ** 2)

    @classmethod
    def noiseless(cls, form: DeviceForm, source: NoiseSource) -> Landscape:
        """Return the landscape with perfect gates, and the shot noise of the device's readout."""
        run = mitigated(form.program.circuit, source, {})
        return cls(form, _Terms(form, None), run.gains(form.paulis) ** 2)

    def damped(self, factor: float) -> Landscape:
        return Landscape(self._form, self._terms, self.squares, factor)

    @property
    def spent(self) -> float:
        """The operations so far, with those of the landscapes that were damped from it."""
        return self._terms.spent

    def read(self, rows: np.ndarray, *, gradient: bool = False, errors: bool = False) -> Reading:
        """Evaluate at rows of the user's parameters. What is not asked for is zero."""
        _, found, means, gradients = self._terms.read(rows, gradient, errors)
        means = means * np.where(self.varies, self._damping, 1)
        values = means @ self._form.coefficients
        return Reading(values, self._damping * found, means, self._damping * gradients)


class _Terms:
    def __init__(self, form: DeviceForm, source: NoiseSource | None) -> None:
        self._form, self._calls = form, 0
        whole = SparsePauliOp(form.paulis, form.coefficients)
        self._expectations = cheapest(form.program, whole, source, form.terms)

    @property
    def spent(self) -> float:
        return self._expectations.spent + self._calls * _CALL

    def read(self, rows: np.ndarray, gradient: bool, errors: bool) -> Reading:
        form = self._form
        self._calls += 1
        angles = form.angles.evaluate(rows)
        weights = np.tile(np.eye(1, 1 + len(form.terms)), (len(rows), 1)) if gradient else None
        table, found, slopes = self._expectations.estimate(
            angles[:, form.gates], weights, errors=errors
        )
        gradients = np.zeros_like(rows)
        if slopes is not None:
            by_angle = np.zeros_like(angles)
            by_angle[:, form.gates] = slopes
            gradients = form.angles.pull_back(rows, by_angle)
        found = np.zeros(len(rows)) if found is None else found[:, 0]
        return Reading(table[:, 0], found, table[:, 1:], gradients)


def cheapest(
    program: Program,
    observable: SparsePauliOp,
    source: NoiseSource | None = None,
    others: Sequence[SparsePauliOp] = (),
) -> CheapestExpectations:
    """Return the observable and `others`: exact if narrow and noiseless, or else to TOLERANCE."""
    is_narrow = source is None and program.simulated_qubits <= _ALWAYS_EXACT_QUBITS
    tolerance = TOLERANCE * (np.abs(observable.coeffs) @ varies(observable)) or None
    return CheapestExpectations(
        program,
        [observable, *others],
        source,
        [tolerance, *[math.inf] * len(others)],
        "statevector" if is_narrow else "auto",
    )


class MitigatedValue(NamedTuple):
    """A mean with its truncation error, and the variance of one billed shot in each basis."""

    value: float
    error: float
    variance: float


def mitigated_value(
    form: DeviceForm, source: NoiseSource, options: Mapping[str, object], point: np.ndarray
) -> MitigatedValue:
    """Return what the runtime's estimator reports at `point` with these options."""
    run: Mitigated = mitigated(form.program.circuit, source, options)
    readings = [_Terms(form, each).read(point[None], False, True) for each in run.sources]
    means = np.array([reading.means for reading in readings])
    shots = 1e6
    drawn = run.variances(means, form.paulis, shots)
    terms, variances = run.combine(means, drawn)
    before, after = (float(v[0] @ form.coefficients**2) for v in (drawn.mean(axis=0), variances))
    # An extrapolation amplifies the truncation error as it does the shot noise.
    error = max(r.errors[0] for r in readings) * math.sqrt(max(after / before, 1) if before else 1)
    return MitigatedValue(
        float(terms[0] @ form.coefficients), float(error), after * shots * run.shot_factor
    )
