"""Optimisers whose whole state is a few arrays, so that each step can be checkpointed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._io.container import Arrays
from ..cost import Cost
from ..execution import Evaluator, perturb
from ..typing import Approximation


@dataclass(frozen=True)
class Adam:
    """Adam (arXiv:1412.6980), with the paper's decay rates."""

    evaluator: Evaluator
    learning_rate: float = 0.1

    def cost(self, parameters: int) -> Cost:
        """The cost of one step."""
        return self.evaluator.cost(1, range(parameters))

    def step(self, point: np.ndarray, state: Arrays, number: int) -> tuple[float, np.ndarray]:
        """Return the value at `point` and the next point, and update `state`."""
        value, gradient, _ = self.evaluator.descent(point, None)
        state["mean"] = 0.9 * state.get("mean", 0.0) + 0.1 * gradient
        state["square"] = 0.999 * state.get("square", 0.0) + 0.001 * gradient**2
        mean = state["mean"] / (1 - 0.9 ** (number + 1))
        spread = np.sqrt(state["square"] / (1 - 0.999 ** (number + 1)))
        return value, point - self.learning_rate * mean / (spread + 1e-8)


@dataclass(frozen=True)
class NaturalGradient:
    """θ ← θ − η (g + ε)⁻¹ ∇E (arXiv:1909.02108), with no angle moving more than `MAX_MOVE`.

    Without a `learning_rate`, η starts at 1 / (2 Σ|c|) over the observable's Pauli terms, where
    imaginary-time evolution is stable. It grows while steps fall short and shrinks when one
    overshoots, by the same factor, so that shot noise alone does not wear it down. Where values are
    `exact`, a rise in the value cuts it at once.
    """

    MAX_MOVE: ClassVar[float] = 0.5
    GROWTH: ClassVar[float] = 1.25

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
        return float(state["rate"]) * (self.GROWTH if slope > 0 else 1 / self.GROWTH)


@dataclass(frozen=True)
class Spsa:
    """Simultaneous perturbation, with Spall's exponents for the gain and the distance.

    Slopes are divided by their running size, which saves the jobs of a calibration.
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
        values, pullback = perturb(self.evaluator, point[None], range(len(point)), distance, rng)
        gradient = pullback(np.ones((1, 1)))[0]
        state["square"] = np.asarray(0.99 * state.get("square", 0.0) + 0.01 * gradient[0] ** 2)
        size = np.sqrt(state["square"] / (1 - 0.99 ** (number + 1)))
        first_gain = self.learning_rate or 0.5 / np.sqrt(len(point))
        gain = first_gain / (1 + number / 20) ** 0.602
        return values[0, 0], point - gain * gradient / (size + 1e-8)


Stepper = Adam | NaturalGradient | Spsa


def regularized_solve(metric: np.ndarray, gradient: np.ndarray, shift: float) -> np.ndarray:
    """Solve (g + shift) d = gradient. Negative eigenvalues, which only noise makes, count as 0."""
    eigenvalues, vectors = np.linalg.eigh(metric)
    return vectors @ (vectors.T @ gradient / (np.maximum(eigenvalues, 0) + shift))
