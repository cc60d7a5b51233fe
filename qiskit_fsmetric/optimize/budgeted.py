"""Following a plan on a device: pacing by the bills, saving each step, and the last estimate."""

import contextlib
import math
from dataclasses import asdict, dataclass

import numpy as np

from .._io.container import Arrays, nest, unnest
from ..errors import BudgetError
from ..execution import Run, SavedStep, ShiftEvaluator
from .annealing import AnnealedAdam
from .choice import Stepper, greatest_stderr, make_optimizer
from .plan import Plan, Step, final_shots, plan_adam, plan_steps
from .scipy_methods import METHODS, ScipyMethod
from .slopes import GradientMethod, Slopes, local_frequencies
from .task import Task
from .trace import ABOVE_START, STOPPED, Ending, Trace

_CLEARLY = 3
"""Standard errors by which the last value must lie below the first, or both are measured again."""


@dataclass
class _Decisions:
    """What was decided from the bills. It is saved before the job, so that a restart asks again
    for the very job that is paid for, whatever the service has reported since."""

    budget: float
    gradient: GradientMethod | None
    directions: int
    foreseen: float
    """The estimates of all jobs so far."""
    step: Step | None = None
    final: tuple[int, int] | None = None
    """Whether the start is measured too (2 rows, or 1), and the shots."""


class BudgetedRun:
    """Plans a run, or the rest of a saved one, and carries it out.

    Args:
        shots: For each circuit, if the user has fixed them.
        saved: The last step, of a run with a plan or without.
    """

    def __init__(
        self,
        task: Task,
        run: Run,
        evaluator: ShiftEvaluator,
        shots: int | None,
        saved: SavedStep,
    ) -> None:
        self._run, self._evaluator, self._shots = run, evaluator, shots
        self._task = task
        self._arrays, self._number = dict(saved.arrays), saved.step
        self._point, self._state = self._arrays["point"], unnest("optimizer", self._arrays)
        known = _Decisions(**saved.header["plan"]) if "plan" in saved.header else None
        self._annealed: AnnealedAdam | None = None
        self.plan = self._make_plan(known)
        if known is None and self._annealed is not None:
            self._state = {}
        self._decided = known

    def follow(self, trace: Trace) -> Ending:
        """Take the steps that the budget pays for, and measure the end."""
        plan, decided = self.plan, self._decided
        if decided is None:
            decided = _Decisions(plan.budget, plan.gradient, plan.directions, self._run.jobs.spent)
        goes_on = plan.budget > decided.budget and plan.optimizer not in METHODS
        if self._decided is None or (decided.step is None and goes_on):
            decided.step, decided.final = plan.next_step(*self._bills(decided)), None
        decided.budget, decided.step = plan.budget, decided.step and Step(*decided.step)
        self._save(decided, trace)
        shots = decided.step.shots if decided.step else plan.shots[-1]
        try:
            outcome = self._descend(decided, trace)
            decided.step = None
            ending = self._finish(decided, trace, outcome)
        except StopIteration:
            if not trace.stopped:
                raise
            ending, outcome = None, (False, STOPPED)
        if ending is None and not trace.history:
            raise BudgetError("The budget is spent. Raise budget= (in seconds) to go on.")
        stderr = greatest_stderr(self._task.observable, shots)
        return ending or Ending(trace.point, trace.history[-1], stderr, False, outcome[1])

    @property
    def _end(self) -> np.ndarray:
        if self._annealed is None:
            return self._point
        return self._annealed.outcome(self._point[None], self._state)[0]

    def _meter(self, shots: int) -> ShiftEvaluator:
        if not self._run.device.takes_shots:
            # Such an estimator would answer a number of shots with noise of another kind.
            return self._evaluator
        return self._evaluator.at(shots, by_weight=True)

    def _method(self, shots: int) -> Stepper | ScipyMethod:
        task, meter = self._task, self._meter(shots)
        return make_optimizer(
            task.optimizer, task.options, task.program, task.observable, meter, self._run
        )

    def _make_plan(self, known: _Decisions | None) -> Plan:
        name, options, budget = self._task.optimizer, self._task.options, self._run.jobs.budget
        count = len(self._point)
        if name != "adam":
            return plan_steps(
                name,
                lambda shots: self._method(shots).cost(count),
                self._meter,
                budget,
                self._shots,
            )
        self._method(self._run.device.shots)  # checks the options
        frequencies = local_frequencies(self._task.program, self._arrays["start"])
        slopes = None
        if known is not None and known.gradient is not None:
            slopes = Slopes(known.gradient, frequencies, known.directions)
        plan, slopes = plan_adam(self._meter, frequencies, budget, self._shots, slopes)
        self._annealed = AnnealedAdam(slopes, self._run.seed, options.get("learning_rate"))
        return plan

    def _bills(self, decided: _Decisions) -> tuple[float, float]:
        """The seconds spent, and the factor by which they pass their estimates."""
        spent = self._run.jobs.spent
        return spent, max(spent / decided.foreseen, 1) if decided.foreseen else 1

    def _descend(self, decided: _Decisions, trace: Trace) -> tuple[bool, str]:
        # A failed job, or a bill that came late, may have taken the time of the next step.
        with contextlib.suppress(BudgetError):
            while step := decided.step:
                method = self._annealed or self._method(step.shots)
                if isinstance(method, ScipyMethod):
                    return self._by_scipy(method, trace)
                value, following = self._take(method, step, decided)
                trace.add(self._point, value)
                self._point, self._number = following, self._number + 1
                decided.step = self.plan.next_step(*self._bills(decided))
                self._save(decided, trace)
        return True, "Took the steps that the budget pays for."

    def _take(
        self, method: AnnealedAdam | Stepper, step: Step, decided: _Decisions
    ) -> tuple[float, np.ndarray]:
        if not isinstance(method, AnnealedAdam):
            outcome = method.step(self._point, self._state, self._number)
            decided.foreseen += step.seconds
            return outcome
        meter = self._meter(step.shots)
        seconds = method.slopes.cost(meter, first=not self._state).seconds
        values, points = method.step(
            meter, self._point[None], self._state, self._number, step.progress
        )
        decided.foreseen += seconds
        return values[0], points[0]

    def _by_scipy(self, method: ScipyMethod, trace: Trace) -> tuple[bool, str]:
        """SciPy cannot be paced, so it runs until the ledger refuses what the reserve needs."""
        jobs = self._run.jobs
        jobs.budget = self.plan.budget - self.plan.reserve
        try:
            result = method.minimize(self._point, 10 * self.plan.steps, trace.add)
        finally:
            jobs.budget, self._point = self.plan.budget, trace.point
        self._point = result.x
        return bool(result.success), str(result.message)

    def _finish(
        self, decided: _Decisions, trace: Trace, outcome: tuple[bool, str]
    ) -> Ending | None:
        """Measure the end, and the start too unless it is clearly worse."""
        start, noise = (
            self._arrays["start"],
            greatest_stderr(self._task.observable, self.plan.shots[0]),
        )
        measured = None
        if decided.final is not None:
            with contextlib.suppress(BudgetError):
                measured = self._measure(*decided.final)
        if measured is None:
            history = trace.history
            clear = not history or history[-1] < history[0] - _CLEARLY * math.sqrt(2) * noise
            spent, surcharge = self._bills(decided)
            most = self.plan.reserve + self.plan.prices[-1][1]
            seconds = min((self.plan.budget - spent) / surcharge, most)
            for rows in [1] if clear else [2, 1]:
                if shots := final_shots(self._meter, rows, seconds, self._shots):
                    decided.final = rows, shots
                    self._save(decided, trace)
                    with contextlib.suppress(BudgetError):
                        measured = self._measure(rows, shots)
                    break
        if measured is None:
            return None
        values, errors = measured
        trace.add(self._end, values[0])
        if values[0] > values[-1] + np.hypot(*errors[[0, -1]]):
            return Ending(start.copy(), values[1], errors[1], False, ABOVE_START)
        return Ending(self._end, values[0], errors[0], *outcome)

    def _measure(self, rows: int, shots: int) -> tuple[np.ndarray, np.ndarray]:
        each = self._shots or shots
        points = np.repeat([self._end, self._arrays["start"]][:rows], shots // each, axis=0)
        values, errors = (part.reshape(rows, -1) for part in self._meter(each).measure(points))
        return values.mean(axis=1), np.linalg.norm(errors, axis=1) / values.shape[1]

    def _save(self, decided: _Decisions, trace: Trace) -> None:
        arrays: Arrays = {"start": self._arrays["start"], "point": self._point}
        arrays |= {"history": np.array(trace.history), **nest("optimizer", self._state)}
        self._run.save(self._number, {"plan": asdict(decided)}, arrays)
