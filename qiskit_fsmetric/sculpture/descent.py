"""Direct search for one well-conditioned point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from .geometry import Geometry

# Each sharpness with its share of the steps. A short run has no steps to spare for the bluntest.
LONG_RUN = ((2.0, 0.2), (8.0, 0.45), (30.0, 0.35))
SHORT_RUN = ((8.0, 0.6), (30.0, 0.4))
STEPS_PER_HOP = 90
# In radians. Half of this falls back into the same basin.
HOP_SIZE = 0.6
# Inside bounds the first step of L-BFGS-B is the whole gradient, which would leave the basin.
LOSS_SCALE = 0.02
OPTIONS = {"maxcor": 20, "ftol": 1e-9, "gtol": 1e-7}

Term = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class Descent:
    """Minimises the soft log κ over the weights of one parameter row, by L-BFGS.

    Attributes:
        row: The values of the parameters that are not weights.
        terms: Further losses, each mapping the weights to a value and its gradient.
        advance: Called after each evaluation of the metric.
    """

    geometry: Geometry
    row: np.ndarray
    bounds: Bounds | None
    advance: Callable[[], None]
    terms: tuple[Term, ...] = ()

    def run(self, weights: np.ndarray, steps: int) -> tuple[np.ndarray, float]:
        """Sharpen the loss in stages, over about `steps` evaluations. Return the point and loss."""
        for sharpness, share in LONG_RUN if steps > STEPS_PER_HOP else SHORT_RUN:
            options = OPTIONS | {"maxfun": max(round(steps * share), 1)}
            result = minimize(
                self._loss,
                weights,
                (sharpness,),
                "L-BFGS-B",
                True,
                bounds=self.bounds,
                options=options,
            )
            weights = result.x
        return weights, result.fun / LOSS_SCALE

    def hop(self, weights: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        """Spend the steps on short runs, each from a random jump off the best point so far."""
        best = self.run(weights, min(steps, STEPS_PER_HOP))
        for _ in range(steps // STEPS_PER_HOP - 1):
            found = self.run(best[0] + rng.normal(0, HOP_SIZE, len(weights)), STEPS_PER_HOP)
            best = min(best, found, key=lambda outcome: outcome[1])
        return best[0]

    def _loss(self, weights: np.ndarray, sharpness: float) -> tuple[float, np.ndarray]:
        rows = self.row[None].copy()
        rows[0, self.geometry.columns] = weights
        loss, gradients = self.geometry.loss(rows, sharpness)
        value, gradient = float(loss.value[0]), gradients[0]
        for term in self.terms:
            extra, slope = term(weights)
            value, gradient = value + extra, gradient + slope
        self.advance()
        return LOSS_SCALE * value, LOSS_SCALE * gradient
