"""What a meta-model gives on rows that it has not seen."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np

from .._util.checks import check_number
from ..errors import InputError
from .geometry import describe
from .history import MetaHistory, MetaSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Arrays with one entry for each row. `random_` marks uniform random weights at the same input.

    Attributes:
        log_kappa: Of the exact metric, at the generic rank.
        random_log_kappa, random_block_log_kappa: The same two figures at uniform random weights.
        block_log_kappa: The paper's figure: block-diagonal, without eigenvalues under 1e-10.
        rank: The exact metric's rank at `weights`.
        generic_rank: Its rank at almost all weights, at which log κ is taken. One number.
        pac_bayes_ratio: Tr g / λ_min.
        weights: θ_task + λ·θ_meta(x).
        meta_scale: The λ that was evaluated.
        settings: How the model was fitted.
    """

    log_kappa: np.ndarray
    random_log_kappa: np.ndarray
    block_log_kappa: np.ndarray
    random_block_log_kappa: np.ndarray
    rank: np.ndarray
    generic_rank: int
    pac_bayes_ratio: np.ndarray
    weights: np.ndarray
    meta_scale: float
    settings: MetaSettings

    def pac_bayes_surrogate(self, *, delta: float = 0.05, constant: float = 1.0) -> np.ndarray:
        """Return √(C·Tr g / (N·λ_min))·ln(1/δ) for N training rows (Eq. 28).

        This is a surrogate and no bound: the paper does not derive it, and leaves C open.
        """
        if not 0 < check_number("delta", delta) < 1:
            raise InputError(f"delta must lie between 0 and 1, not {delta}.")
        ratio = check_number("constant", constant, positive=True) * self.pac_bayes_ratio
        return np.sqrt(ratio / self.settings.num_rows) * math.log(1 / delta)

    def plot(self) -> Figure:
        """Draw the distributions of log κ and of the weights."""
        from .plots import draw_held_out, sheet

        return sheet(partial(draw_held_out, SimpleNamespace(**vars(self))))

    def __repr__(self) -> str:
        table = {
            "median (quartiles)": ("Sculpture", "uniform random"),
            "exact log κ": map(_quartiles, (self.log_kappa, self.random_log_kappa)),
            "block-diagonal log κ": map(
                _quartiles, (self.block_log_kappa, self.random_block_log_kappa)
            ),
        }
        full = int((self.rank >= self.generic_rank).sum())
        return "\n".join(
            [
                f"{len(self.rank)} rows at λ = {self.meta_scale:g}, {full} of them at the generic "
                f"rank of {self.generic_rank} (seed {self.settings.seed})",
                *(f"{name:22}{own:26}{random}" for name, (own, random) in table.items()),
                f"PAC-Bayes surrogate, not a bound: {np.median(self.pac_bayes_surrogate()):.3g}",
            ]
        )


@dataclass(frozen=True, eq=False)
class LogKappaCurve:
    """The exact log κ at θ_task + λ·θ_meta(x) and its derivative by λ, each (scales, rows).

    Attributes:
        meta_scales: The values of λ, (scales,).
        log_kappa: The exact log κ of each row at each λ.
        derivative: Its derivative by λ (Eq. 21-22).
    """

    meta_scales: np.ndarray
    log_kappa: np.ndarray
    derivative: np.ndarray

    def plot(self) -> Figure:
        """Draw both against λ."""
        from .plots import draw_curve, sheet

        return sheet(partial(draw_curve, SimpleNamespace(**vars(self))), columns=2)


def plot_sculpture(history: MetaHistory, evaluation: Evaluation, curve: LogKappaCurve) -> Figure:
    """Draw training, held-out rows and the curve on one sheet."""
    from .plots import draw_curve, draw_held_out, sheet

    held_out, by_scale = SimpleNamespace(**vars(evaluation)), SimpleNamespace(**vars(curve))
    return sheet(history.draw, partial(draw_held_out, held_out), partial(draw_curve, by_scale))


def _quartiles(values: np.ndarray) -> str:
    middle, low, high = map(describe, np.quantile(values, [0.5, 0.25, 0.75], method="nearest"))
    return f"{middle} ({low} to {high})"
