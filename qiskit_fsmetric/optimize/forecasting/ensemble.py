"""Several rehearsals of one call, and the ranges that they give."""

from __future__ import annotations

import contextlib
import functools
import math

import numpy as np
from scipy.special import stdtrit

from ..._billing import JOB_OVERHEAD_SECONDS
from ..._util.limits import OPERATIONS_PER_SECOND, work_limit
from ...errors import InputError, LimitError
from ...execution import mitigated_value
from .figures import Curve, Mitigation
from .rehearser import CALL_WORK, HARDWARE_FACTOR, Order, Rehearsal, Rehearser

FEWEST_RUNS, MOST_RUNS = 3, 16
_WORK = 3 * OPERATIONS_PER_SECOND
_TIMES, _TIMES_IF_SLOW = 41, 11
MITIGATIONS: dict[str, dict[str, object]] = {
    "none": {"resilience_level": 0},
    "readout": {},
    "zne": {"resilience_level": 2},
    "pec": {"resilience": {"pec_mitigation": True}},
}


class Ensemble:
    """Rehearses so many runs or, by default, as many as take a few seconds.

    Attributes:
        ends: The noiseless value at the parameters that each run returned.
        reached: Their median.
        typical: The run that is nearest to it.
    """

    def __init__(
        self, rehearser: Rehearser, order: Order, count: int | None = None, *, noise: bool = True
    ) -> None:
        self.rehearser, self.order = rehearser, order
        self.runs: list[Rehearsal] = []
        while len(self.runs) < (count or FEWEST_RUNS) or (count is None and self._has_time()):
            self.runs.append(rehearser.rehearse(len(self.runs), order, noise=noise))
        self.points = np.array([run.points[-1] for run in self.runs])
        with work_limit(CALL_WORK):
            self.ends, self._error = rehearser.noiseless.values(self.points)
        self.reached = float(np.median(self.ends))
        self._middle = int(np.argsort(self.ends)[len(self.ends) // 2])
        self.typical = self.runs[self._middle]

    def _has_time(self) -> bool:
        return len(self.runs) < MOST_RUNS and sum(run.work for run in self.runs) < _WORK

    @property
    def trials(self) -> int:
        """How many of the runs to repeat, to see what a change does."""
        return max(len(self.runs) // 4, 2)

    @property
    def is_slow(self) -> bool:
        return sum(run.work for run in self.runs) > 4 * _WORK

    def reached_range(self) -> tuple[float, float]:
        low, high = _next_draw(self.ends)
        return max(low, self.rehearser.noiseless.best) - 2 * self._error, high + 2 * self._error

    @functools.cached_property
    def _noise_scale(self) -> float:
        """Of the copies that the final estimate uses."""
        tariff, plan = self.rehearser.tariff, self.typical.plan
        copies = tariff.accurate_copies(plan.final_shots) if plan else tariff.evaluator.copies
        return tariff.noise_scale(copies)

    def _reported(self, scale: float) -> tuple[np.ndarray, float]:
        """The mean that the device reports at each end, and the truncation error."""
        rehearser, own = self.rehearser, self._middle
        landscape = rehearser.noisy(scale * self._noise_scale)
        rows = self.points if rehearser.damping is None else self.points[own : own + 1]
        with work_limit(CALL_WORK):
            values, errors, *_ = landscape.read(rows, errors=True)
        rehearser.noiseless.require_accurate(errors.max(), "With noise")
        if rehearser.damping is not None:
            values = values + rehearser.damping**scale * (self.ends - self.ends[own])
        return values, float(errors.max())

    @functools.cached_property
    def measured(self) -> float:
        return float(np.median(self._reported(1.0)[0]))

    def measured_range(self) -> tuple[float, float]:
        edges = [self.measured]
        for scale in (1 / HARDWARE_FACTOR, HARDWARE_FACTOR):
            values, error = self._reported(scale)
            low, high = _next_draw(values, self.typical.stderr)
            edges += [low - 2 * error, high + 2 * error]
        return min(edges), max(edges)

    def mitigations(self) -> dict[str, Mitigation]:
        """Return what each method reports, and its time for the final estimate's error bar."""
        rehearser, found = self.rehearser, {}
        form, point = rehearser.tariff.form, self.typical.points[-1]
        source = rehearser.source.scaled(self._noise_scale)
        for method, options in MITIGATIONS.items():
            # The runtime refuses some methods for some gates, and the simulation may be too rough.
            with contextlib.suppress(InputError, LimitError), work_limit(CALL_WORK):
                value = mitigated_value(form, source, options, point)
                rehearser.noiseless.require_accurate(value.error, "With noise")
                found[method] = value
        if "readout" not in found:
            return {}
        usual, plan, evaluator = found["readout"], self.typical.plan, rehearser.tariff.evaluator
        cost = (evaluator.at(plan.final_shots) if plan else evaluator).cost(1)
        fixed = cost.jobs * JOB_OVERHEAD_SECONDS
        return {
            method: Mitigation(
                self.measured + (each.value - usual.value),
                fixed
                + (cost.seconds - fixed) * (each.variance / (usual.variance or math.inf) or 1),
            )
            for method, each in found.items()
        }

    def curve(self) -> Curve:
        runs = [self.typical] if self.is_slow else self.runs
        end = max(run.times[-1] for run in runs)
        times = np.linspace(0, end, _TIMES_IF_SLOW if self.is_slow else _TIMES)
        held = [run.points[np.searchsorted(run.times, times, "right") - 1] for run in runs]
        with work_limit(CALL_WORK):
            values = [self.rehearser.noiseless.values(rows)[0] for rows in held]
        return Curve(times, np.array(values))


def _next_draw(values: np.ndarray, stderr: float = 0.0) -> tuple[float, float]:
    """Student's 95% interval for one more value, widened to hold all, since minima differ."""
    count = len(values)
    spread = stdtrit(count - 1, 0.975) * values.std(ddof=1) * math.sqrt(1 + 1 / count)
    half = math.hypot(spread, 2 * stderr)
    return (
        float(min(values.mean() - half, values.min())),
        float(max(values.mean() + half, values.max())),
    )
