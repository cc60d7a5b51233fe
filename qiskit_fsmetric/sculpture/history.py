"""What meta-training was asked to do, and how it went."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class MetaSettings:
    """The settings of one `Sculpture.fit`, with the defaults filled in.

    Attributes:
        objective: "exact", "block-diag", or "energy" for a family of problems.
        meta_scale: The λ that the model was fitted for.
        steps: The number of training steps.
        batch_size: The rows of each step.
        learning_rate: The optimiser's rate, before any decay.
        seed: The seed of the network's start and of the batches.
        num_rows: The number of training rows.
        conditioning_weight: For a family of problems, the weight of log κ in the loss.
    """

    objective: str
    meta_scale: float
    steps: int
    batch_size: int
    learning_rate: float
    seed: int
    num_rows: int
    conditioning_weight: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class MetaHistory:
    """One entry for each step (arXiv:2506.21940, figures 1-4).

    For "block-diag" the figures are those of the batch-averaged block-diagonal metric, so
    `log_kappa` is the paper's loss. For "exact" they are medians over the batch's exact metrics.

    Attributes:
        settings: How the model was fitted.
        log_kappa: The log condition number, (steps,).
        lambda_min, lambda_max: The two eigenvalues whose ratio it is.
        rank: The number of eigenvalues that count.
        gradient_norm: Of the loss by the network's parameters.
        degenerate: The paper's monitor: more than half of the eigenvalues are under 1e-10.
        energy: For a family of problems, the batch's mean energy. The metric's figures are then
            NaN if `conditioning_weight` is 0.
    """

    settings: MetaSettings
    log_kappa: np.ndarray
    lambda_min: np.ndarray
    lambda_max: np.ndarray
    rank: np.ndarray
    gradient_norm: np.ndarray
    degenerate: np.ndarray
    energy: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.log_kappa)

    def __repr__(self) -> str:
        text = f"Meta-training on the {self.settings.objective} objective, {len(self)} steps"
        if len(self) and self.energy is not None:
            text += f": mean energy of the last ten batches {self.energy[-10:].mean():.6g}"
        elif len(self):
            text += f": log κ {self.log_kappa[0]:.2f} → {self.log_kappa[-1]:.2f}"
            text += f" at rank {self.rank[-1]}"
        if self.degenerate.any():
            text += f"; degenerate in {self.degenerate.sum()} steps"
        return text

    def columns(self) -> dict[str, np.ndarray]:
        """Return the arrays by name."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {name: array for name, array in arrays.items() if array is not None}

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row for each step."""
        import pandas as pd

        return pd.DataFrame(self.columns(), pd.RangeIndex(1, len(self) + 1, name="step"))

    def plot(self) -> Figure:
        """Draw log κ, the extreme eigenvalues and the gradient norm against the step."""
        from .plots import sheet

        return sheet(self.draw)

    def draw(self, axes: Sequence[Axes]) -> None:
        from .plots import draw_training

        draw_training(SimpleNamespace(**vars(self)), self.settings.objective != "block-diag", axes)
