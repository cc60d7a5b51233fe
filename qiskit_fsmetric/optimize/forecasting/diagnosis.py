"""Why a rehearsed run ends where it does, and how long a target would take."""

import dataclasses
import math

import numpy as np
from scipy import optimize

from ..._util.limits import OPERATIONS_PER_SECOND, work_limit
from ...errors import BudgetError, WorkLimitError
from .ensemble import Ensemble
from .figures import Limit
from .rehearser import CALL_WORK

_STUCK = 0.25
"""A run is stuck if it goes less than this share of the way to the best value."""
_HALVINGS, _QUADRUPLINGS = 6, 4
_LADDER_WORK = 10 * OPERATIONS_PER_SECOND


def losses(ensemble: Ensemble, start: float, ground: float | None) -> dict[Limit, float]:
    """Share out the distance from `measured` to the ground state, removing one cause at a time."""
    rehearser, noiseless = ensemble.rehearser, ensemble.rehearser.noiseless
    quiet = Ensemble(rehearser, ensemble.order, ensemble.trials, noise=False)
    paired = float(np.median(ensemble.ends[: ensemble.trials] - quiet.ends))
    starts = np.array([run.points[0] for run in quiet.runs])
    with work_limit(CALL_WORK):
        settled = noiseless.descend(ensemble.typical.points[-1])
        if not ensemble.is_slow:
            noiseless.descend(ensemble.points[ensemble.ends.argmin()])
        slope = noiseless.slope(starts)
    best, reached = noiseless.best, ensemble.reached
    settled = min(settled, reached)
    by_noise = float(np.clip(paired, 0, reached - settled))
    found: dict[Limit, float] = {
        "ansatz": 0.0 if ground is None else max(best - ground, 0.0),
        "plateau": 0.0,
        "local minimum": settled - best,
        "shots": reached - by_noise - settled,
        "noise": by_noise + abs(ensemble.measured - reached),
    }
    plan = ensemble.typical.plan
    shots = (plan.shots[0] if plan else rehearser.shots) * rehearser.tariff.evaluator.copies
    is_stuck = start - (reached - by_noise) < _STUCK * (start - best)
    if is_stuck and slope * math.sqrt(shots) < noiseless.norm:
        found["plateau"] = found["local minimum"] + found["shots"]
        found["local minimum"] = found["shots"] = 0.0
    return found


def seconds_to_target(ensemble: Ensemble, target: float) -> tuple[float | None, float]:
    """Return the QPU time to the target, as `Forecast` has it, and the largest budget tried."""
    order = ensemble.order
    if target < ensemble.rehearser.noiseless.best:
        return math.inf, order.budget
    if order.task.steps is not None:
        spent = float(ensemble.typical.times[-1])
        return spent if ensemble.reached <= target else None, spent
    if ensemble.reached <= target:
        return _least_budget(ensemble, target), order.budget
    if _noisy_optimum(ensemble) > target:
        return math.inf, order.budget
    tried = order.budget
    for _ in range(_QUADRUPLINGS):
        try:
            longer = _with_budget(ensemble, 4 * tried)
        except WorkLimitError:
            break
        tried *= 4
        if longer.reached <= target:
            return tried / 2 if _with_budget(
                ensemble, tried / 2
            ).reached <= target else tried, tried
        if sum(run.work for run in longer.runs) > _LADDER_WORK:
            break
    return None, tried


def _with_budget(ensemble: Ensemble, budget: float) -> Ensemble:
    order = dataclasses.replace(ensemble.order, budget=budget)
    return Ensemble(ensemble.rehearser, order, ensemble.trials)


def _least_budget(ensemble: Ensemble, target: float) -> float:
    """The rate falls as the budget is spent, so a shorter run is no part of a longer one."""
    enough = ensemble.order.budget
    for _ in range(_HALVINGS):
        try:
            if _with_budget(ensemble, enough / 2).reached > target:
                break
        except BudgetError:
            break
        enough /= 2
    return enough


def _noisy_optimum(ensemble: Ensemble) -> float:
    """The noiseless value where endless shots would lead from the best point."""
    rehearser, noiseless = ensemble.rehearser, ensemble.rehearser.noiseless
    if rehearser.damping is not None:
        return noiseless.best
    landscape = rehearser.landscape(1.0)

    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        values, _, _, gradients = landscape.read(point[None], gradient=True)
        return values[0] / noiseless.size, gradients[0] / noiseless.size

    with work_limit(CALL_WORK):
        options = {"maxiter": 100, "gtol": 1e-7}
        result = optimize.minimize(
            value_and_gradient, noiseless.best_point, jac=True, method="L-BFGS-B", options=options
        )
        return float(noiseless.values(result.x[None])[0][0])
