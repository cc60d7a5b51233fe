"""What one step of meta-training minimises: the paper's loss, or the exact log κ."""

import math
from typing import ClassVar

import numpy as np
import torch
from scipy.optimize import Bounds

from .._ir import SplitCircuit, as_program
from .._util.progress import progress
from .._util.seeds import Stream
from .._util.threads import short_steps
from ..errors import InputError
from ..measures import DEGENERACY_THRESHOLD
from ..typing import Approximation
from .descent import Descent
from .differentiable_metric import DifferentiableMetric
from .geometry import Geometry, require_derivatives
from .history import MetaSettings
from .network import CENTRE, MetaNetwork
from .objectives import SpectralLoss, paper_log_kappa, soft_log_kappa


class MetaObjective:
    """Draws the rows of each step, and differentiates their loss by the network's parameters."""

    approx: ClassVar[Approximation]
    span: ClassVar[float]
    defaults: ClassVar[dict[str, float]]
    weight_decay: ClassVar[float]
    clip: ClassVar[float]

    def __init__(
        self, network: MetaNetwork, split: SplitCircuit, angles: np.ndarray, settings: MetaSettings
    ) -> None:
        self.network, self.split, self.settings = network, split, settings
        self.angles = torch.from_numpy(angles)
        self.rng = Stream.META_BATCHES.generator(settings.seed)
        self.program = as_program(split.circuit)
        self.metric = DifferentiableMetric(self.program, wrt=split.weights, approx=self.approx)
        require_derivatives(
            self.metric.metric, settings.steps * settings.batch_size, "Meta-training"
        )
        self.work = self.metric.metric.work * settings.batch_size
        self._order = torch.from_numpy(np.argsort([*split.input_columns, *split.weight_columns]))

    def differentiate(self, done: float) -> tuple[np.ndarray, int]:
        """Leave the gradient in the network. Return the step's spectra, and the rank to count."""
        raise NotImplementedError

    def pace(self, done: float) -> float:
        """The factor on the learning rate when this share of the steps is done."""
        return 1.0

    def _batch(self) -> torch.Tensor:
        rows = self.rng.choice(len(self.angles), self.settings.batch_size, replace=False)
        return self.angles[torch.from_numpy(rows)]

    def _metrics(self, angles: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        weights = (self.settings.meta_scale * outputs).expand(len(angles), -1)
        return self.metric(torch.cat([angles, weights], dim=1)[:, self._order])


class PaperObjective(MetaObjective):
    """Algorithm 1: one representative input gives the weights, and a batch the average metric."""

    approx = "block-diag"
    span = math.pi
    defaults: ClassVar = {"steps": 100, "batch_size": 32, "learning_rate": 0.003}
    weight_decay = 0.01
    clip = math.inf

    def differentiate(self, done: float) -> tuple[np.ndarray, int]:
        representative = self.angles[self.rng.integers(len(self.angles))]
        average = self._metrics(self._batch(), self.network(representative)).mean(0, keepdim=True)
        loss = paper_log_kappa(average.detach().numpy())
        _backward(average, loss)
        return loss.eigenvalues, int((loss.eigenvalues > DEGENERACY_THRESHOLD).sum())


class ExactObjective(MetaObjective):
    """The soft log κ of each input's own exact metric.

    The network starts from one point that suits the mean input. It then has only to learn how
    that point moves with the input, and does not settle in the first basin that it meets.
    """

    approx = "full"
    span = 4 * math.pi
    defaults: ClassVar = {"steps": 450, "batch_size": 2, "learning_rate": 0.002}
    weight_decay = 0.0
    clip = 1.0
    sharpness = (2.0, 16.0)
    search_per_step = 3

    def __init__(
        self, network: MetaNetwork, split: SplitCircuit, angles: np.ndarray, settings: MetaSettings
    ) -> None:
        super().__init__(network, split, angles, settings)
        samples = np.vstack([angles.mean(axis=0), self._batch().numpy()])
        rows = split.rows(samples, np.zeros(len(split.weights)))
        self.geometry = Geometry.of(self.metric.metric, rows, settings.seed)
        if not self.geometry.rank:
            raise InputError("The weights do not change the circuit's state: its metric is zero.")
        self._search(rows[0])

    def differentiate(self, done: float) -> tuple[np.ndarray, int]:
        batch, (first, last) = self._batch(), self.sharpness
        metrics = self._metrics(batch, self.network(batch))
        sharpness = first * (last / first) ** done
        loss = soft_log_kappa(metrics.detach().numpy(), self.geometry.rank, sharpness)
        _backward(metrics, loss)
        return loss.eigenvalues, self.geometry.rank

    def pace(self, done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2

    def _search(self, row: np.ndarray) -> None:
        scale, steps = self.settings.meta_scale, self.search_per_step * self.settings.steps
        # The outer parts of the output range are left for following the input.
        centre, reach = scale * CENTRE, scale * self.span * 0.3
        start = centre + min(0.8 * reach, math.pi / 2) * self.rng.uniform(
            -1, 1, len(self.split.weights)
        )
        with short_steps(self.work), progress("Searching for a starting point", steps) as advance:
            descent = Descent(self.geometry, row, Bounds(centre - reach, centre + reach), advance)
            self.network.start_at(descent.hop(start, steps, self.rng) / scale)


OBJECTIVES: dict[str, type[MetaObjective]] = {"exact": ExactObjective, "block-diag": PaperObjective}


def _backward(metrics: torch.Tensor, loss: SpectralLoss) -> None:
    metrics.backward(torch.from_numpy(loss.cotangent / len(metrics)))
