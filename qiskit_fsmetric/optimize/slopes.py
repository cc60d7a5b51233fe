"""Three ways to measure gradients at a batch of points, from most circuits to fewest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from .._ir import Program, set_bits
from ..cost import Cost
from ..execution import Pullback

GradientMethod: TypeAlias = Literal["shifts", "differences", "directions"]

_SPAN = 1.2
"""Of a difference, in radians of the phase. It is exact for a sinusoid, and long against noise."""
_PROBES = 4
"""The random directions that show the mean curvature, where shifts do not."""


class Meter(Protocol):
    """Measures one observable with a fixed number of shots: a device's evaluator, or a model."""

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the values, (rows, 1)."""

    def linearize(self, rows: np.ndarray, columns: Sequence[int]) -> tuple[np.ndarray, Pullback]:
        """Return the values and their pullback, by the parameter-shift rule."""

    def cost(self, rows: int, columns: Sequence[int] = ()) -> Cost:
        """Return the cost of one call with so many rows."""


Meters = Callable[[int], Meter]
"""From the shots of each circuit to the meter."""


class Reading(NamedTuple):
    """Values (B,), gradients (B, P) and, at the first step, the mean curvatures (B,).

    Derivatives are by the phases: each parameter times its frequency.
    """

    values: np.ndarray
    gradients: np.ndarray
    curvatures: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Slopes:
    """Measures gradients.

    Attributes:
        method: "shifts" is the parameter-shift rule. "differences" moves each parameter up and
            down, however many gates hold it. "directions" moves all at once, as SPSA does.
        frequencies: For each parameter, see `local_frequencies`.
        directions: How many a step tries, for that method.
    """

    method: GradientMethod
    frequencies: np.ndarray
    directions: int = 0

    @property
    def signal(self) -> float:
        """The share of a measured gradient's length that is not crosstalk between parameters."""
        return math.sqrt(self.directions / (self.directions + len(self.frequencies))) or 1.0

    def cost(self, meter: Meter, *, first: bool = False) -> Cost:
        """Return the cost of one point."""
        count = len(self.frequencies)
        if self.method == "shifts":
            return meter.cost(1, range(count)) + (meter.cost(2 * _PROBES) if first else Cost())
        return meter.cost(1 + 2 * (self.directions or count))

    def read(
        self, meter: Meter, points: np.ndarray, rng: np.random.Generator, *, first: bool
    ) -> Reading:
        """Measure at the points, (B, P)."""
        count = len(self.frequencies)
        if self.method == "shifts":
            values, pullback = meter.linearize(points, range(count))
            gradients, curvatures = pullback(np.ones_like(values)) / self.frequencies, None
            if first:
                moves = self._random_moves(_PROBES, rng)
                around = self._values_at(meter, points, np.vstack([moves, -moves]))
                curvatures = _mean_curvatures(around - values, moves)
            return Reading(values[:, 0], gradients, curvatures)
        single = self.method == "differences"
        moves = _SPAN * np.eye(count) if single else self._random_moves(self.directions, rng)
        table = self._values_at(meter, points, np.vstack([np.zeros(count), moves, -moves]))
        up, down = np.split(table[:, 1:], 2, axis=1)
        gradients = (up - down) / 2 @ np.sin(moves) / (np.sin(moves) ** 2).sum(axis=0)
        return Reading(table[:, 0], gradients, _mean_curvatures(table[:, 1:] - table[:, :1], moves))

    def _random_moves(self, directions: int, rng: np.random.Generator) -> np.ndarray:
        """Longer moves stand out of the noise, but blur the landscape."""
        count = len(self.frequencies)
        return np.clip(count**-0.5, 0.1, 1) * rng.choice([-1.0, 1.0], size=(directions, count))

    def _values_at(self, meter: Meter, points: np.ndarray, moves: np.ndarray) -> np.ndarray:
        rows = points[:, None] + moves / self.frequencies
        return meter.values(rows.reshape(-1, points.shape[1])).reshape(len(points), len(moves))


def _mean_curvatures(rises: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A sinusoid of curvature h rises by h·(1 − cos a), in the mean of the moves ±a."""
    return rises.mean(axis=1) / (1 - np.cos(moves)).sum(axis=1).mean()


def local_frequencies(program: Program, point: np.ndarray) -> np.ndarray:
    """Return how fast each parameter turns the qubit that it turns most.

    That is 1 for a rotation with an angle of its own, 2 for an excitation of UCCSD, and twice the
    degree for QAOA's γ. Steps in these units do not depend on how the parameters are scaled.
    """
    by_qubit = np.zeros((program.num_wires, len(point)))
    for (x, z, _), slopes in zip(program.paulis, program.angles.jacobian(point), strict=True):
        if len(columns := np.flatnonzero(slopes)):
            by_qubit[np.ix_(np.fromiter(set_bits(x | z), int), columns)] += np.abs(slopes[columns])
    frequencies = by_qubit.max(axis=0)
    # A nonlinear angle may be flat at the start, and steep a little further on.
    return np.where(frequencies > 0, frequencies, 1.0).clip(0 if program.angles.is_affine else 1)
