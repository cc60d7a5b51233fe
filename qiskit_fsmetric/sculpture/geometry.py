"""The exact metric of a circuit's weights, at their generic rank."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._sim import FubiniStudyMetric
from .._util.limits import require_memory, require_work
from ..measures import LOG_KAPPA_CAP, generic_rank, log_kappa, spectra
from .objectives import SpectralLoss, soft_log_kappa

# The engine's count for the backward pass, with the forward one.
PASSES_PER_DERIVATIVE = 5


@dataclass(frozen=True)
class Geometry:
    """The metric, and the largest generic rank among the rows that it was made for."""

    metric: FubiniStudyMetric
    rank: int

    @classmethod
    def of(cls, metric: FubiniStudyMetric, rows: np.ndarray, seed: int) -> Geometry:
        """Search for the rank. That is real work, so check the limits first."""
        return cls(metric, int(np.max(generic_rank(metric, rows, seed))))

    @property
    def columns(self) -> np.ndarray:
        return self.metric.columns

    def loss(self, rows: np.ndarray, sharpness: float) -> tuple[SpectralLoss, np.ndarray]:
        """Return each row's soft log κ, and its gradient by the weights."""
        loss = soft_log_kappa(self.metric.values(rows), self.rank, sharpness)
        return loss, self.metric.backward(rows, loss.cotangent)[:, self.columns]

    def log_kappa(self, rows: np.ndarray) -> np.ndarray:
        return log_kappa(spectra(self.metric, rows), self.rank)


def require_derivatives(metric: FubiniStudyMetric, count: int, what: str) -> None:
    """Refuse at once to differentiate the metric too often, or in too much memory."""
    require_memory(2 * metric.size, what)
    require_work(PASSES_PER_DERIVATIVE * count * metric.work, what)


def describe(log_kappa: float) -> str:
    return f"≥ {log_kappa:.1f}" if log_kappa == LOG_KAPPA_CAP else f"{log_kappa:.2f}"
