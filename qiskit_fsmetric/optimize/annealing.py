"""The step rule of a planned run: Adam, with a rate that falls to zero as the budget is spent."""

from dataclasses import dataclass

import numpy as np

from .._io.container import Arrays
from .slopes import Meter, Slopes

MOMENTUM, MEMORY = 0.8, 0.99
GREATEST_RATE = 0.4
"""In radians of a parameter's phase."""
RATE_PER_DISTANCE = 1.0
_STREAM = 2


@dataclass(frozen=True, eq=False)
class AnnealedAdam:
    """Moves a batch of points, each by itself. It neither plans nor knows who measures.

    The first rate is how far the minimum of a typical parameter seems to be, from the slopes and
    curvatures at the start. So a random start moves fast, and a good one is only refined.

    Attributes:
        learning_rate: If given, it is neither adapted nor annealed.
    """

    slopes: Slopes
    seed: int
    learning_rate: float | None = None

    def step(
        self, meter: Meter, points: np.ndarray, state: Arrays, number: int, progress: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the values at `points` (B, P) and the next points, and update `state`.

        `progress` is the share of the steps' QPU time that is spent halfway through this one.
        """
        rng, first = np.random.default_rng([self.seed, number, _STREAM]), not state
        values, gradients, curvatures = self.slopes.read(meter, points, rng, first=first)
        if first:
            assert curvatures is not None
            distances = np.arctan2(np.sqrt((gradients**2).mean(axis=1)), curvatures)
            state["rate"] = np.minimum(RATE_PER_DISTANCE * distances, GREATEST_RATE)[:, None]
        count = state["count"] = np.asarray(state.get("count", 0) + 1)
        state["mean"] = MOMENTUM * state.get("mean", 0.0) + (1 - MOMENTUM) * gradients
        state["square"] = MEMORY * state.get("square", 0.0) + (1 - MEMORY) * gradients**2
        mean = state["mean"] / (1 - MOMENTUM**count)
        spread = np.sqrt(state["square"] / (1 - MEMORY**count))
        direction = np.divide(mean, spread, out=np.zeros_like(mean), where=spread > 0)
        rate = self.learning_rate or state["rate"] * (1 - progress) / self.slopes.frequencies
        return values, points - rate * direction
