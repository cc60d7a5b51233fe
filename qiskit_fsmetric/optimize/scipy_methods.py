"""SciPy's minimisers on an evaluator. They resume by replaying their recorded jobs."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import optimize

from ..cost import Cost
from ..errors import InputError
from ..execution import Evaluator

WITHOUT_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
WITH_HESSIAN = ("newton-cg", "dogleg", "trust-ncg", "trust-exact", "trust-krylov")
METHODS = (
    *WITHOUT_GRADIENT,
    "cg",
    "bfgs",
    "l-bfgs-b",
    "tnc",
    "slsqp",
    "trust-constr",
    *WITH_HESSIAN,
)


class ScipyMethod:
    """One call of `scipy.optimize.minimize`, with exact or measured derivatives."""

    def __init__(
        self, evaluator: Evaluator, method: str, options: Mapping[str, Any], *, exact: bool
    ) -> None:
        self._evaluator = evaluator
        self._method = method
        self._options = dict(options)
        # The spacing of the gradients whose differences are the Hessian must outgrow shot noise.
        self._spacing = 1e-5 if exact else 0.2
        self._known: dict[bytes, float] = {}

    def cost(self, parameters: int) -> Cost:
        """The cost of a step with one evaluation. Line searches need more; the budget holds."""
        if self._method in WITHOUT_GRADIENT:
            return self._evaluator.cost(1)
        step = self._evaluator.cost(1, range(parameters))
        if self._method in WITH_HESSIAN:
            step += self._evaluator.cost(2 * parameters, range(parameters))
        return step

    def evaluations(self, parameters: int, steps: int) -> int:
        """The least that so many steps need."""
        return steps + (parameters + 2 if self._method in WITHOUT_GRADIENT else 1)

    def minimize(
        self, start: np.ndarray, steps: int, report: Callable[[np.ndarray, float], None]
    ) -> optimize.OptimizeResult:
        """Run to the end, calling `report` at the start and after every iteration."""
        method, with_gradient = self._method, self._method not in WITHOUT_GRADIENT

        def objective(point: np.ndarray) -> Any:
            if with_gradient:
                value, gradient, _ = self._evaluator.descent(point, None)
            else:
                value = self._evaluator.values(point[None])[0, 0]
            if not self._known:
                report(point, value)
            self._known[point.tobytes()] = value
            return (value, gradient) if with_gradient else value

        def after_iteration(point: np.ndarray, *state: Any) -> None:
            report(point, self.value(point))

        # COBYLA counts evaluations, and needs that many to build its first model.
        limit = steps + len(start) + 2 if method == "cobyla" else steps
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Unknown solver options", optimize.OptimizeWarning)
            try:
                return optimize.minimize(
                    objective,
                    start,
                    method=method,
                    jac=with_gradient or None,
                    hess=self._hessian if method in WITH_HESSIAN else None,
                    callback=after_iteration,
                    options={"maxfun" if method == "tnc" else "maxiter": limit, **self._options},
                )
            except optimize.OptimizeWarning as warning:
                raise InputError(f"{warning} (for {method}).") from warning

    def value(self, point: np.ndarray) -> float:
        """The value at a point, bought only if SciPy has not been there."""
        key = point.tobytes()
        if key not in self._known:
            self._known[key] = self._evaluator.values(point[None])[0, 0]
        return self._known[key]

    def _hessian(self, point: np.ndarray) -> np.ndarray:
        moves = self._spacing * np.eye(len(point))
        rows = np.concatenate([point + moves, point - moves])
        _, pullback = self._evaluator.linearize(rows, range(len(point)))
        up, down = np.split(pullback(np.ones((len(rows), 1))), 2)
        hessian = (up - down + (up - down).T) / (4 * self._spacing)
        if self._method != "dogleg":
            return hessian
        # Dogleg stops at the first Hessian that is not positive definite.
        eigenvalues, vectors = np.linalg.eigh(hessian)
        return vectors * (np.abs(eigenvalues) + 1e-6) @ vectors.T
