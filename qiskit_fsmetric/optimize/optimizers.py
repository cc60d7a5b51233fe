"""Optimisers whose whole state is a few arrays, so that each step can be checkpointed."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._io.container import Arrays
from ..cost import Cost
from ..execution import Evaluator
from ..typing import Approximation

# The factor by which an adaptive rate changes in one step.
GROWTH = 1.25


@dataclass(frozen=True)
class Adam:
    """Adam (arXiv:1412.6980), with the paper's decay rates.

    Adam moves every angle by about its rate, however near the minimum is. So without a
    `learning_rate`, a step that overshoots to above the starting value is drawn back to the lowest
    point on its line, and cuts the rate by as much. From then on the rate follows the slope.
    """

    FULL_RATE: ClassVar[float] = 0.1

    evaluator: Evaluator
    learning_rate: float | None = None

    def cost(self, parameters: int) -> Cost:
        """The cost of one step."""
        return self.evaluator.cost(1, range(parameters))

    def step(self, point: np.ndarray, state: Arrays, number: int) -> tuple[float, np.ndarray]:
        """Return the value at `point` and the next point, and update `state`."""
        value, gradient, _ = self.evaluator.descent(point, None)
        if self.learning_rate is None and (share := self._overshoot(state, value, gradient)):
            state["rate"] = share * state.get("rate", np.asarray(self.FULL_RATE))
            point = point - (1 - share) * state["move"]
            gradient = share * gradient + (1 - share) * state["gradient"]
            state["mean"] = np.zeros_like(point)
        elif "rate" in state:
            factor = GROWTH if gradient @ state["move"] < 0 else 1 / GROWTH
            state["rate"] = np.minimum(factor * state["rate"], self.FULL_RATE)
        state["mean"] = 0.9 * state.get("mean", 0.0) + 0.1 * gradient
        state["square"] = 0.999 * state.get("square", 0.0) + 0.001 * gradient**2
        mean = state["mean"] / (1 - 0.9 ** (number + 1))
        spread = np.sqrt(state["square"] / (1 - 0.999 ** (number + 1)))
        rate = self.learning_rate or state.get("rate", self.FULL_RATE)
        state.update(move=-rate * mean / (spread + 1e-8), gradient=gradient)
        state.setdefault("first", np.asarray(value))
        return value, point + state["move"]

    def _overshoot(self, state: Arrays, value: float, gradient: np.ndarray) -> float | None:
        """The share of the last move at which a parabola is lowest, if the move lost the start."""
        if "move" not in state or value <= state["first"]:
            return None
        # Shot noise alone seldom passes this second test.
        before, after = state["gradient"] @ state["move"], gradient @ state["move"]
        return max(before / (before - after), 0.01) if after > abs(before) else None


@dataclass(frozen=True)
class NaturalGradient:
    """θ ← θ − η (g + ε)⁻¹ ∇E (arXiv:1909.02108), with no angle moving more than `MAX_MOVE`.

    Without a `learning_rate`, η starts at 1 / (2 Σ|c|) over the observable's Pauli terms, where
    imaginary-time evolution is stable. It grows while steps fall short and shrinks when one
    overshoots, by the same factor, so that shot noise alone does not wear it down. Where values are
    `exact`, a rise in the value cuts it at once.
    """

    MAX_MOVE: ClassVar[float] = 0.5

    evaluator: Evaluator
    norm: float
    approx: Approximation
    exact: bool
    learning_rate: float | None = None
    regularization: float = 0.01

    def cost(self, parameters: int) -> Cost:
        """The cost of one step."""
        return self.evaluator.cost(1, range(parameters), self.approx)

    def step(self, point: np.ndarray, state: Arrays, number: int) -> tuple[float, np.ndarray]:
        """Return the value at `point` and the next point, and update `state`."""
        value, gradient, metric = self.evaluator.descent(point, self.approx)
        assert metric is not None
        direction = regularized_solve(metric, gradient, self.regularization)
        rate = self.learning_rate or self._adapted_rate(state, value, gradient)
        if (largest := np.abs(direction).max()) * rate > self.MAX_MOVE:
            rate = self.MAX_MOVE / largest
        state.update(rate=np.asarray(rate), value=np.asarray(value), direction=direction)
        return value, point - rate * direction

    def _adapted_rate(self, state: Arrays, value: float, gradient: np.ndarray) -> float:
        if "rate" not in state:
            return 0.5 / self.norm
        if self.exact and value > state["value"]:
            return float(state["rate"]) / 3
        slope = gradient @ state["direction"]
        return float(state["rate"]) * (GROWTH if slope > 0 else 1 / GROWTH)


@dataclass(frozen=True)
class Spsa:
    """Simultaneous perturbation, with Spall's exponents for the gain and the distance.

    Slopes are divided by their running size, which saves the jobs of a calibration. The three
    values of a step also give the curvature along its direction. Without a `learning_rate`, no
    step goes past the minimum that this predicts, so a good start is refined and not left.
    """

    SIGN_STREAM: ClassVar[int] = 1

    evaluator: Evaluator
    seed: int
    learning_rate: float | None = None
    perturbation: float = 0.2

    def cost(self, parameters: int) -> Cost:
        """The cost of one step."""
        return self.evaluator.cost(3)

    def step(self, point: np.ndarray, state: Arrays, number: int) -> tuple[float, np.ndarray]:
        """Return the value at `point` and the next point, and update `state`."""
        rng = np.random.default_rng([self.seed, number, self.SIGN_STREAM])
        distance = self.perturbation / (number + 1) ** 0.101
        signs = rng.choice([-1.0, 1.0], size=len(point))
        rows = point + np.outer([0, distance, -distance], signs)
        value, up, down = self.evaluator.values(rows)[:, 0]
        slope, curvature = (up - down) / (2 * distance), (up + down - 2 * value) / distance**2
        state["square"] = np.asarray(0.99 * state.get("square", 0.0) + 0.01 * slope**2)
        size = np.sqrt(state["square"] / (1 - 0.99 ** (number + 1)))
        first_gain = self.learning_rate or self.full_rate(len(point))
        gain = first_gain / (1 + number / 20) ** 0.602 / (size + 1e-8)
        if self.learning_rate is None:
            state["curvature"] = np.asarray(
                0.8 * state.get("curvature", curvature) + 0.2 * curvature
            )
            gain = 1 / max(1 / gain, curvature, float(state["curvature"]))
        return value, point - gain * slope * signs

    @staticmethod
    def full_rate(parameters: int) -> float:
        """The first move of each angle, where the curvature allows it."""
        return 0.5 / math.sqrt(parameters)


def regularized_solve(metric: np.ndarray, gradient: np.ndarray, shift: float) -> np.ndarray:
    """Solve (g + shift) d = gradient. Negative eigenvalues, which only noise makes, count as 0."""
    eigenvalues, vectors = np.linalg.eigh(metric)
    return vectors @ (vectors.T @ gradient / (np.maximum(eigenvalues, 0) + shift))
