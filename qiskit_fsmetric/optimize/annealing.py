"""The step rule of a planned run: Adam, with a rate that falls to zero as the budget is spent."""

import math
from dataclasses import dataclass

import numpy as np

from .._io.container import Arrays
from .slopes import Meter, Slopes

# These were set on the tuning problems of benchmarks/budget.
MOMENTUM, MEMORY = 0.6, 0.99
GREATEST_RATE = 0.5
"""In radians of a parameter's phase."""
RATE_PER_DISTANCE = 0.7
NEAR_POWER, FAR_POWER = 0.5, 6.5
"""The average weighs a point by a power of the time spent: a far start is forgotten sooner."""
_STREAM = 2


@dataclass(frozen=True, eq=False)
class AnnealedAdam:
    """Adam with Nesterov's momentum on a batch of points, each by itself.

    The rate is set by how far the minimum of a typical parameter has seemed to be, from the
    steepest slopes so far and the curvature at the start. So a random start moves fast, one at a
    saddle gathers speed, and a good one is only refined. The outcome is a weighted average of the
    points, in which the shot noise of the last steps cancels.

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
        rng = np.random.default_rng([self.seed, number, _STREAM])
        values, gradients, curvatures = self.slopes.read(meter, points, rng, first=not state)
        state.setdefault("curvature", np.asarray(curvatures))
        count = state["count"] = np.asarray(state.get("count", 0) + 1)
        state["mean"] = MOMENTUM * state.get("mean", 0.0) + (1 - MOMENTUM) * gradients
        state["square"] = MEMORY * state.get("square", 0.0) + (1 - MEMORY) * gradients**2
        mean = state["mean"] / (1 - MOMENTUM**count)
        spread = np.sqrt(state["square"] / (1 - MEMORY**count))
        ahead = MOMENTUM * mean + (1 - MOMENTUM) * gradients
        direction = np.divide(ahead, spread, out=np.zeros_like(mean), where=spread > 0)

        signal = self.slopes.signal
        distances = np.arctan2(signal * np.sqrt((mean**2).mean(axis=1)), state["curvature"])
        rates = np.minimum(RATE_PER_DISTANCE * distances, GREATEST_RATE)[:, None]
        rates = state["rate"] = np.maximum(rates, state.get("rate", 0.0))
        annealed = signal * rates * math.sqrt(1 - progress) / self.slopes.frequencies
        following = points - (self.learning_rate or annealed) * direction

        powers = NEAR_POWER + (FAR_POWER - NEAR_POWER) * (rates / GREATEST_RATE) ** 2
        # A raised budget sets the progress back, and the average begins anew.
        elapsed = 1 - state.get("progress", 0.0) / progress
        weights = np.minimum((powers + 1) * elapsed, 1) if elapsed > 0 else 1
        state["average"] = (1 - weights) * state.get("average", 0.0) + weights * following
        state["progress"] = np.asarray(progress)
        return values, following

    @staticmethod
    def outcome(points: np.ndarray, state: Arrays) -> np.ndarray:
        """Return the points (B, P) with which to end, given the last ones."""
        return state.get("average", points)
