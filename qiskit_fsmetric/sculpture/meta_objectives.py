"""What one step of meta-training minimises: the paper's loss, the exact log κ, or an energy."""

import math
from typing import ClassVar

import numpy as np
import torch
from scipy.optimize import Bounds, minimize

from .._ir import SplitCircuit, as_program
from .._sim import FubiniStudyMetric
from .._util.limits import require_work
from .._util.progress import progress
from .._util.seeds import Stream
from .._util.threads import short_steps
from ..errors import InputError
from ..measures import DEGENERACY_THRESHOLD
from ..typing import Approximation
from .descent import Descent
from .differentiable_metric import DifferentiableMetric
from .family import Family
from .geometry import Geometry, require_derivatives
from .history import MetaSettings
from .network import CENTRE, MetaNetwork
from .objectives import SpectralLoss, paper_log_kappa, soft_log_kappa


class MetaObjective:
    """Draws the rows of each step, and differentiates their loss by the network's parameters."""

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
        self.work = 0.0

    def differentiate(self, done: float) -> tuple[np.ndarray, int]:
        """Leave the gradient in the network. Return the step's spectra, and the rank to count."""
        raise NotImplementedError

    def pace(self, done: float) -> float:
        """The factor on the learning rate when this share of the steps is done."""
        return (1 + math.cos(math.pi * done)) / 2

    def _members(self) -> np.ndarray:
        return self.rng.choice(len(self.angles), self.settings.batch_size, replace=False)

    def _search_range(self) -> tuple[float, float]:
        """The centre and the reach of a direct search. The rest is left for following the input."""
        scale = self.settings.meta_scale
        return scale * CENTRE, scale * self.span * 0.3


class ConditioningObjective(MetaObjective):
    """A loss on the spectrum of the metric alone."""

    approx: ClassVar[Approximation]

    def __init__(
        self, network: MetaNetwork, split: SplitCircuit, angles: np.ndarray, settings: MetaSettings
    ) -> None:
        super().__init__(network, split, angles, settings)
        self.metric = DifferentiableMetric(self.program, wrt=split.weights, approx=self.approx)
        require_derivatives(
            self.metric.metric, settings.steps * settings.batch_size, "Meta-training"
        )
        self.work = self.metric.metric.work * settings.batch_size
        self._order = torch.from_numpy(np.argsort([*split.input_columns, *split.weight_columns]))

    def _batch(self) -> torch.Tensor:
        return self.angles[torch.from_numpy(self._members())]

    def _metrics(self, angles: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        weights = (self.settings.meta_scale * outputs).expand(len(angles), -1)
        return self.metric(torch.cat([angles, weights], dim=1)[:, self._order])


class PaperObjective(ConditioningObjective):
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

    def pace(self, done: float) -> float:
        return 1.0


class ExactObjective(ConditioningObjective):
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

    def _search(self, row: np.ndarray) -> None:
        scale, steps = self.settings.meta_scale, self.search_per_step * self.settings.steps
        centre, reach = self._search_range()
        start = centre + min(0.8 * reach, math.pi / 2) * self.rng.uniform(
            -1, 1, len(self.split.weights)
        )
        with short_steps(self.work), progress("Searching for a starting point", steps) as advance:
            descent = Descent(self.geometry, row, Bounds(centre - reach, centre + reach), advance)
            self.network.start_at(descent.hop(start, steps, self.rng) / scale)


class EnergyObjective(MetaObjective):
    """Each member's energy in units of the family's scale, plus a little of its soft log κ.

    The network starts from the best of several optima of the most central member, and learns
    how that optimum moves.
    """

    span = 4 * math.pi
    defaults: ClassVar = {"steps": 600, "batch_size": 8, "learning_rate": 0.01}
    weight_decay = 0.0
    clip = 1.0
    sharpness = 4.0
    searches = 12

    def __init__(
        self,
        network: MetaNetwork,
        split: SplitCircuit,
        angles: np.ndarray,
        settings: MetaSettings,
        family: Family,
    ) -> None:
        super().__init__(network, split, angles, settings)
        self.family, self.energies = family, list[float]()
        self.work = family.work * settings.batch_size
        require_work(
            (settings.batch_size + self.searches) * settings.steps * family.work, "Meta-training"
        )
        central = np.linalg.norm(angles - angles.mean(axis=0), axis=1).argmin(keepdims=True)
        self.geometry = None
        if settings.conditioning_weight:
            metric = FubiniStudyMetric(self.program, split.weight_columns)
            what = "Meta-training with a conditioning_weight above 0"
            require_derivatives(metric, settings.steps * settings.batch_size, what)
            self.work += metric.work * settings.batch_size
            rows = self._rows(central, np.zeros(len(split.weights)))
            self.geometry = Geometry.of(metric, rows, settings.seed)
        network.widen(self.rng)
        self._search(central)

    def differentiate(self, done: float) -> tuple[np.ndarray, int]:
        members = self._members()
        weights = self.settings.meta_scale * self.network(self.angles[torch.from_numpy(members)])
        rows = self._rows(members, weights.detach().numpy())
        energies, gradients = self.family.energies(members, rows)
        self.energies.append(float(energies.mean()))
        gradients = gradients[:, self.split.weight_columns] / self.family.scale
        spectra, rank = np.empty((len(rows), 0)), 0
        if self.geometry and (weight := self.settings.conditioning_weight):
            loss, slopes = self.geometry.loss(rows, self.sharpness)
            gradients += weight * slopes
            spectra, rank = loss.eigenvalues, self.geometry.rank
        weights.backward(torch.from_numpy(gradients / len(rows)))
        return spectra, rank

    def _rows(self, members: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.split.rows(self.angles.numpy()[members, : len(self.split.inputs)], weights)

    def _search(self, member: np.ndarray) -> None:
        def energy(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.family.energies(member, self._rows(member, weights))
            scale = self.family.scale
            return value[0] / scale, gradient[0, self.split.weight_columns] / scale

        centre, reach = self._search_range()
        bounds, options = Bounds(centre - reach, centre + reach), {"maxfun": self.settings.steps}
        found = []
        with (
            short_steps(self.family.work),
            progress("Searching for a start", self.searches) as advance,
        ):
            # Small angles suit circuits that begin at a reference state, and large ones the others.
            for spread in np.geomspace(0.05, 2, self.searches):
                start = spread * self.rng.uniform(-1, 1, len(self.split.weights))
                found.append(minimize(energy, start, jac=True, bounds=bounds, options=options))
                advance()
        self.network.start_at(
            min(found, key=lambda result: result.fun).x / self.settings.meta_scale
        )


OBJECTIVES: dict[str, type[MetaObjective]] = {
    "exact": ExactObjective,
    "block-diag": PaperObjective,
    "energy": EnergyObjective,
}


def _backward(metrics: torch.Tensor, loss: SpectralLoss) -> None:
    metrics.backward(torch.from_numpy(loss.cotangent / len(metrics)))
