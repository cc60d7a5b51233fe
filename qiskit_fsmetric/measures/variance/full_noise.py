"""Noisy gradients under the full model, with relaxation, as `expectation` has it."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..._noise import Sites, circuit_channels, lower_with_noise
from ..._sim import (
    Culprit,
    DensityExpectations,
    Gradients,
    PropagatedGradients,
    Truncation,
    culprits,
    losses,
    propagated_gradients,
    run_populations,
)
from ..._util.limits import affordable, memory_limit
from ...errors import LimitError
from .by_paths import plan_paths
from .problem import VarianceProblem

_SUSPECTS = 12
_GUIDING_PATHS = 2048
_BLAMING_WORK = 4e9
_FEWEST_BLAMING_ROWS = 16


class FullNoise:
    """Gradients under all the noise and, to find the hotspots, under one source of it."""

    gradients: Gradients
    truncation = Truncation()

    def __init__(self, problem: VarianceProblem) -> None:
        assert problem.noise is not None
        self._problem = problem
        self._channels = circuit_channels(problem.program.circuit, problem.noise, relaxation=True)
        self._names, self._sources = culprits(self._channels)

    def _under(self, kept: np.ndarray) -> Gradients:
        """The gradients if there are only the channels that `kept` marks."""
        raise NotImplementedError

    def losses(self, rows: np.ndarray, names: Sequence[Culprit]) -> np.ndarray:
        """The share of the mean square that each of the worst of `names` removes by itself."""
        lost, columns = np.zeros(len(names)), self._problem.columns
        place = {name: index for index, name in enumerate(self._names)}
        with contextlib.suppress(LimitError):
            ideal = self._under(self._sources < 0)
            count = int(min(_BLAMING_WORK, affordable(2)) / (_SUSPECTS * ideal.work))
            rows = rows[: max(count, _FEWEST_BLAMING_ROWS)]
            size = np.square(ideal.gradients(rows)[:, columns]).sum()
            for suspect in _suspects(self._problem) if size else ():
                alone = self._under(self._sources == place[names[suspect]])
                lost[suspect] = 1 - np.square(alone.gradients(rows)[:, columns]).sum() / size
        return lost * (lost > 1e-12)


class DensityNoise(FullNoise):
    def __init__(self, problem: VarianceProblem) -> None:
        super().__init__(problem)
        self.gradients = self._under(self._sources >= 0)
        if self.gradients.size > memory_limit():
            raise LimitError("The density matrices of a gradient would pass the limit on memory.")

    def _under(self, kept: np.ndarray) -> Gradients:
        channels = list(compress(self._channels, kept))
        return DensityExpectations(self._problem.program, channels, [self._problem.operator])


class PropagatedNoise(FullNoise):
    def __init__(
        self, problem: VarianceProblem, rows: np.ndarray, effort: float, cutoff: float
    ) -> None:
        super().__init__(problem)
        self._rows, self._effort = rows, effort
        self._program, self._sites = lower_with_noise(problem.program, self._channels, exact=True)
        self.gradients = found = propagated_gradients(
            self._program, problem.operator, rows, problem.columns, effort, self._sites, cutoff
        )
        self.truncation = found.truncation
        # Most of the truncation error cancels from a loss, so a coarser cut-off will do.
        self._cutoff = 4 * max(cutoff, found.cutoff)

    def _under(self, kept: np.ndarray) -> Gradients:
        sites = _only(self._sites, kept)
        alone = PropagatedGradients(self._program, sites, self._problem.operator, self._rows)
        if not alone.record(self._cutoff, self._effort / 2):
            raise LimitError("The loss by one source of noise takes too much work.")
        return alone


def _only(sites: Sites, kept: np.ndarray) -> Sites:
    return replace(
        sites,
        channels=list(compress(sites.channels, kept)),
        probes=list(compress(sites.probes, kept)),
        positions=sites.positions[kept],
        fidelities=sites.fidelities[kept],
        drifts=sites.drifts[kept],
        poles=list(compress(sites.poles, kept)),
    )


def _suspects(problem: VarianceProblem) -> list[int]:
    """The sources that would take the most if every angle were uniform, and its own."""
    sites, program = problem.sites or Sites(), problem.program
    names, sources = problem.culprits
    plan = plan_paths(program, problem.rotations, problem.groups, sites)
    trainable = set(problem.columns.tolist())
    importance = [not trainable.isdisjoint(program.angles.columns(k)) for k in problem.rotations]
    moments = run_populations(plan, _GUIDING_PATHS, np.array(importance, float), 0)
    # Where no path passes, the size of the errors decides.
    errors = np.bincount(sources[plan.sites], 1 - plan.site_fidelities.mean(axis=1), len(names))
    guide = losses(plan, moments, sources) + 1e-6 * errors
    return [k for k in np.argsort(-guide, kind="stable")[:_SUSPECTS].tolist() if guide[k] > 0]
