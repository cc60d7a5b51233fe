"""Runs of `minimize` itself, on a model of the device."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from qiskit.providers import BackendV2
from qiskit.transpiler import Target
from scipy.optimize import OptimizeResult

from ..._ir import as_paulis
from ..._noise import noise_source
from ..._util.limits import OPERATIONS_PER_SECOND, work_limit
from ...errors import WorkLimitError
from ...execution import Landscape, ModelledEvaluator, ShiftEvaluator, StandIn, Tariff
from ..minimization import carry_out
from ..plan import Plan
from ..starts import named_start
from ..task import Task, open_run
from .noiseless import Noiseless

HARDWARE_FACTOR = 2.0
"""Hardware loses between the inverse of this and this much of what the model says."""
_SCALES = (1.0, HARDWARE_FACTOR, 1 / HARDWARE_FACTOR, 1.0)
CALL_WORK = 8 * OPERATIONS_PER_SECOND
"""The most that one evaluation may take."""
_FULL_RUN, _LONGEST_RUN = 1 * OPERATIONS_PER_SECOND, 60 * OPERATIONS_PER_SECOND
_RANDOM_STARTS = ("small", "uniform")
_SEARCHED_STARTS = 2


@dataclass(frozen=True)
class Order:
    """A call of `minimize`, without its backend and seed."""

    task: Task
    budget: float
    shots: int | None
    copies: int | None
    tailor: bool
    allow_uncalibrated: bool

    def with_task(self, **changes: object) -> Order:
        return dataclasses.replace(self, task=dataclasses.replace(self.task, **changes))  # type: ignore[arg-type]


class Rehearsal(NamedTuple):
    """One run: `points` (steps + 1, P) are held after `times` of QPU time, and the last is `x`."""

    points: np.ndarray
    times: np.ndarray
    stderr: float
    plan: Plan | None
    work: float


class Rehearser:
    """Places the circuit once, as `minimize` would, and then runs it for one seed after another.

    Attributes:
        damping: None while rehearsals simulate the noise. Where that is too slow, the one factor
            by which noise shrinks the observable at the best point, and in the model everywhere.
    """

    def __init__(
        self, order: Order, backend: BackendV2 | Target, noiseless: Noiseless, seed: int
    ) -> None:
        self.order, self.backend, self.noiseless, self.seed = order, backend, noiseless, seed
        self.source, task = noise_source(backend), order.task
        settings = {name: value for name, value in vars(order).items() if name != "task"}
        self._run = open_run(task, backend=StandIn(backend), seed=seed, **settings)
        self.tariff = Tariff(ShiftEvaluator(task.program, [as_paulis(task.observable)], self._run))
        self.shots = self._run.device.shots
        self.damping: float | None = None
        self.noisy = functools.cache(self._noisy)
        self._named_start = functools.cache(self._find_start)
        self._settled = False

    def rehearse(self, number: int, order: Order, *, noise: bool = True) -> Rehearsal:
        """Return the run with this number, which sets its seed and how noisy the device is."""
        scale = _SCALES[number % len(_SCALES)] * noise
        with work_limit(CALL_WORK):
            if not self._settled:
                try:
                    return self._carry_out(number, order, scale, _FULL_RUN)
                except WorkLimitError:
                    self.damping = self._fit_damping()
                finally:
                    self._settled = True
            return self._carry_out(number, order, scale, _LONGEST_RUN)

    def start(self, given: str | np.ndarray, number: int) -> np.ndarray:
        """Return the start of the run with this number. Runs share those that take a search."""
        if not isinstance(given, str):
            return given
        return self._named_start(
            given, number if given in _RANDOM_STARTS else number % _SEARCHED_STARTS
        )

    def landscape(self, scale: float) -> Landscape:
        """Return what training sees, on all copies, with so many times the calibration's noise."""
        scale *= self.tariff.noise_scale(self.tariff.evaluator.copies)
        if scale and self.damping is None:
            return self.noisy(scale)
        return self._perfect.damped((self.damping or 1.0) ** scale)

    def _noisy(self, scale: float) -> Landscape:
        return Landscape.noisy(self.tariff.form, self.source.scaled(scale))

    @functools.cached_property
    def _perfect(self) -> Landscape:
        return Landscape.noiseless(self.tariff.form, self.source)

    def _fit_damping(self) -> float:
        noiseless = self.noiseless
        reading = self.noisy(1.0).read(noiseless.best_point[None], errors=True)
        noiseless.require_accurate(reading.errors[0], "With noise")
        depth = noiseless.best - noiseless.constant
        kept = (reading.values[0] - noiseless.constant) / depth if depth else 1.0
        return float(np.clip(kept, 1e-9, 1))

    def _find_start(self, name: str, number: int) -> np.ndarray:
        task = self.order.task
        return named_start(name, task.program, task.observable, self._seed_of(number))

    def _seed_of(self, number: int) -> int:
        return int(np.random.default_rng([self.seed, number]).integers(2**31))

    def _carry_out(self, number: int, order: Order, scale: float, allowance: float) -> Rehearsal:
        start = self.start(order.task.start, number)
        order = order.with_task(start=start)
        landscape = self.landscape(scale)
        before, seed = landscape.spent, self._seed_of(number)
        evaluator = ModelledEvaluator(
            self._run, self.tariff, landscape, budget=order.budget, seed=seed, allowance=allowance
        )
        points, times = [start], [0.0]

        def note(step: OptimizeResult) -> None:
            points.append(step.x)
            times.append(evaluator.run.jobs.spent)

        result = carry_out(order.task, evaluator.run, evaluator, order.shots, note)
        return Rehearsal(
            np.array([*points, result.x]),
            np.array([*times, result.seconds]),
            result.stderr,
            result.plan,
            landscape.spent - before,
        )
