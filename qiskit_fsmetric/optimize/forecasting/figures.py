"""The numbers of a forecast."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..._util.text import printable
from ...cost import duration
from ..plan import Plan

Outcome: TypeAlias = Literal["trains", "partly", "fails", "unknown"]
Limit: TypeAlias = Literal["ansatz", "plateau", "local minimum", "shots", "noise"]


class Mitigation(NamedTuple):
    """What the device reports with one method of error mitigation.

    Attributes:
        value: The mean, at the trained parameters.
        seconds: The QPU time of one estimate that is as precise as the one that ends `minimize`,
            without the learning of the noise that PEC needs.
    """

    value: float
    seconds: float


class Remedy(NamedTuple):
    """A change that the forecast has tried, and that helped.

    Attributes:
        text: What to do.
        code: The line that does it. `...` stands for the arguments that you gave.
        figure: The one that it improves: "reached" or "measured".
        gain: How much lower `reached` came out, or how much nearer to it `measured` did.
    """

    text: str
    code: str
    figure: Literal["reached", "measured"]
    gain: float


class Curve(NamedTuple):
    """The noiseless value along the rehearsals.

    Attributes:
        seconds: The QPU time spent, shape (times,).
        values: The value at the parameters held then, shape (runs, times).
    """

    seconds: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Figures:
    """The numbers of a Forecast, which explains them."""

    backend: str
    budget: float
    target: float | None
    seed: int
    start: float | None = None
    best: float | None = None
    best_point: np.ndarray | None = None
    ground: float | None = None
    reached: float | None = None
    reached_range: tuple[float, float] | None = None
    measured: float | None = None
    measured_range: tuple[float, float] | None = None
    mitigated: Mapping[str, Mitigation] = field(default_factory=dict)
    seconds_to_target: float | None = None
    losses: Mapping[Limit, float] = field(default_factory=dict)
    outcome: Outcome = "unknown"
    limit: Limit | None = None
    verdict: str = ""
    advice: tuple[Remedy, ...] = ()
    plan: Plan | None = None
    copies: int = 1
    runs: int = 0
    damping: float | None = None
    curve: Curve | None = None

    @property
    def title(self) -> str:
        """The budget and the device, as a heading."""
        return f"Forecast for {duration(self.budget)} on {printable(self.backend)}"

    def shown(self, value: float) -> str:
        """Return a value with the digits that tell this forecast's figures apart."""
        known = [each for each in (self.start, self.best, self.measured) if each is not None]
        span = float(np.ptp(known)) if known else 0.0
        if span <= 1e-9 * abs(value):
            return f"{value:.4g}"
        decimals = max(math.ceil(math.log10(150 / span)), 0)
        return f"{value:z.{decimals}f}" if decimals < 10 else f"{value:.3g}"
