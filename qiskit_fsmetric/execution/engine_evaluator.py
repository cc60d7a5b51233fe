"""Values, gradients and the metric of a circuit without an estimator."""

import functools
from collections.abc import Sequence

import numpy as np

from .._ir import Operator, Program, as_paulis
from .._sim import CheapestExpectations, Expectations, Metric, simulator
from .._util.limits import OPERATIONS_PER_SECOND
from ..cost import Cost
from ..errors import LimitError
from ..typing import APPROXIMATIONS, Approximation
from .higher_derivatives import HigherDerivatives
from .readout import varies
from .shift_plan import Pullback

_ALWAYS_EXACT_QUBITS = 16
_QUICK_ROW = 0.2 * OPERATIONS_PER_SECOND
"""A gradient that takes no more work than this stays exact."""
# Errors, as shares of the sum of an observable's absolute coefficients.
_FRESH_TOLERANCE, _WORST_ERROR = 2.5e-4, 1e-2


class EngineEvaluator:
    """Exact values and adjoint gradients, or propagated ones where those are too wide or slow.

    Args:
        tolerance: The absolute error to aim for, also in a small circuit. 0 is always exact.
    """

    copies, effective_shots = 1, 1.0

    def __init__(
        self, program: Program, observables: Sequence[Operator], tolerance: float | None = None
    ) -> None:
        self._program, self._observables, self._tolerance = program, observables, tolerance
        self._simulator = simulator(program)
        self._expectation = self._choose_method()
        self._metrics: dict[str, Metric] = {}

    def _choose_method(self) -> Expectations:
        program, tolerance = self._program, self._tolerance
        is_narrow = tolerance is None and program.simulated_qubits <= _ALWAYS_EXACT_QUBITS
        if not (is_narrow or tolerance == 0):
            cheapest = CheapestExpectations(program, self._observables, tolerance=tolerance)
            if tolerance or cheapest.method == "propagation" or cheapest.work > _QUICK_ROW:
                return cheapest
        return self._simulator.expectations(self._observables)

    @functools.cached_property
    def _sizes(self) -> np.ndarray:
        return np.array([np.abs(o.coeffs) @ varies(o) for o in map(as_paulis, self._observables)])

    @functools.cached_property
    def higher_derivatives(self) -> HigherDerivatives:
        return HigherDerivatives(self._program, self._observables)

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the expectation values, (rows, observables)."""
        if not isinstance(self._expectation, CheapestExpectations):
            return self._expectation.values(rows)
        estimate = self._expectation.estimate(rows)
        values, errors = estimate.values, np.asarray(estimate.errors)
        # The caller sees no error bar, so a value that needs one is refused.
        if np.any(errors) and np.any(errors > _WORST_ERROR * self._sizes + (self._tolerance or 0)):
            raise LimitError(
                "This circuit is too wide for a statevector, and at these angles Pauli propagation "
                f"leaves an error of {np.max(errors):.2g}. Use fewer layers or smaller angles, or "
                "`expectation`, which returns the error with the value."
            )
        return values

    def measure(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return values and errors, (rows, observables), from a fresh and tighter truncation.

        An optimiser exploits the truncation that it has been given (arXiv:2508.06358).
        """
        if not isinstance(self._expectation, CheapestExpectations):
            values = self._expectation.values(rows)
            return values, np.zeros_like(values)
        tolerances = np.minimum(_FRESH_TOLERANCE * self._sizes, (self._tolerance or np.inf) / 4)
        fresh = CheapestExpectations(
            self._program, self._observables, tolerance=tolerances.clip(1e-300).tolist()
        )
        values, errors, _ = fresh.estimate(rows)
        return values, np.asarray(errors)

    def linearize(self, rows: np.ndarray, columns: Sequence[int]) -> tuple[np.ndarray, Pullback]:
        """Return the values, and a pullback that is right at least for `columns`."""
        return self.values(rows), functools.partial(self._expectation.gradients, rows)

    def descent(
        self, point: np.ndarray, approx: Approximation | None
    ) -> tuple[float, np.ndarray, np.ndarray | None]:
        """Return the one observable's value and gradient and, if `approx` is given, the metric."""
        values, gradients = self._expectation.values_and_gradients(point[None])
        return values[0, 0], gradients[0], None if approx is None else self._metric(point, approx)

    def _metric(self, point: np.ndarray, approx: Approximation) -> np.ndarray:
        try:
            if approx not in self._metrics:
                self._metrics[approx] = self._simulator.metric(np.arange(len(point)), approx)
            return self._metrics[approx].values(point[None])[0]
        except LimitError as error:
            coarser = APPROXIMATIONS[APPROXIMATIONS.index(approx) + 1 :]
            tries = "".join(f'options={{"approx": "{name}"}}, or ' for name in coarser)
            raise LimitError(f'{error} Try {tries}optimizer="adam".') from error

    def cost(
        self, rows: int, columns: Sequence[int] = (), approx: Approximation | None = None
    ) -> Cost:
        """The engine is free."""
        return Cost()
