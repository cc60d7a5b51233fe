"""How to spend a budget of QPU time. Planning only asks for prices, and buys nothing."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._billing import JOB_OVERHEAD_SECONDS, LEAST_SHOTS, MAX_JOB_SHOTS
from ..cost import Cost, duration
from ..errors import BudgetError, LimitError
from .slopes import GradientMethod, Meters, Slopes

FINAL_SHARE = 0.04
"""Of the budget, for the estimate at the end."""
FINAL_MARGIN = 0.85
"""The last job asks for this share of what is left, since the service ends it at the rest."""
ENOUGH_STEPS, FEWEST_STEPS = 30, 2
"""Below the first, differences may replace shifts; below the second, directions replace both."""
RAMP = (0.5, 1.0, 2.0)
"""The shots in equal stretches of the budget: precision pays most near the end."""

StepCost = Callable[[int], Cost]
"""From the shots of each circuit to the cost of one step."""

_GRADIENTS = {
    "shifts": " on parameter shifts",
    "differences": " on finite differences",
    "directions": " on {} random directions a step",
}


class Step(NamedTuple):
    """The next step's shots and foreseen seconds, and the share of time spent halfway through."""

    shots: int
    seconds: float
    progress: float


@dataclass(frozen=True)
class Plan:
    """How `minimize` means to spend a budget. It takes more steps or fewer if the bills differ.

    Attributes:
        optimizer: Its name.
        gradient: How Adam measures gradients: by "shifts" of gates, by "differences" in each
            parameter, or along random "directions". None for other optimisers.
        directions: How many of those a step tries, or 0.
        shots: For each circuit, in each step.
        final_shots: For each basis of the estimate at the end.
        cost: Of the steps and that estimate.
        budget: QPU seconds.
        reserve: The seconds that the steps leave to the estimate.
        prices: The shots and seconds of a step, in equal stretches of the time for steps.
    """

    optimizer: str
    gradient: GradientMethod | None
    directions: int
    shots: tuple[int, ...] = field(repr=False)
    final_shots: int
    cost: Cost
    budget: float
    reserve: float
    prices: tuple[tuple[int, float], ...] = field(repr=False)

    @property
    def steps(self) -> int:
        """How many are foreseen."""
        return len(self.shots)

    def next_step(self, spent: float, surcharge: float = 1.0) -> Step | None:
        """Return the step to take after `spent` seconds, or None if it is time to finish.

        `surcharge` is the factor by which the bills so far have passed their estimates.
        """
        allowed = self.budget - self.reserve * surcharge
        stretch = int(len(self.prices) * spent / allowed) if allowed > 0 else 0
        for shots, seconds in reversed(self.prices[: stretch + 1]):
            if spent + seconds * surcharge <= allowed:
                return Step(shots, seconds, (spent + seconds * surcharge / 2) / allowed)
        return None

    def __str__(self) -> str:
        least, most = min(self.shots), max(self.shots)
        schedule = f" of {least:,}" + f" to {most:,}" * (most > least) + " shots"
        how = _GRADIENTS.get(self.gradient or "", "").format(self.directions)
        return (
            f"{self.optimizer}{how}, {self.steps:,} step{'s' * (self.steps != 1)}{schedule}, "
            f"then an estimate with {self.final_shots:,} shots"
        )


def plan_adam(
    meters: Meters,
    frequencies: np.ndarray,
    budget: float,
    shots: int | None = None,
    slopes: Slopes | None = None,
) -> tuple[Plan, Slopes]:
    """Return the plan for `AnnealedAdam`, and its way to measure gradients.

    Args:
        meters: Only their costs are asked for.
        frequencies: Of the parameters, from `local_frequencies`.
        budget: QPU seconds.
        shots: For each circuit, if the user has fixed them.
        slopes: The way to measure, if it is settled.

    Raises:
        BudgetError: The budget does not pay for one step and an estimate.
    """
    chosen = slopes or _choose_slopes(meters, frequencies, budget, shots or LEAST_SHOTS)

    def step_cost(each: int) -> Cost:
        return chosen.cost(meters(each))

    jobs = budget / JOB_OVERHEAD_SECONDS
    # A run by differences has many bases, and only more shots can be shared by their weight.
    count = 1 if chosen.method == "differences" else len(frequencies)
    steps = min(math.sqrt(count * jobs), jobs / 2)
    mean = _shots_for(step_cost, budget / max(steps, 1))
    levels = [shots] if shots else [_level(mean * factor) for factor in RAMP]
    first = chosen.cost(meters(levels[0]), first=True)
    draft = _draft("adam", meters, budget, shots)
    draft = replace(draft, gradient=chosen.method, directions=chosen.directions)
    return _scheduled(draft, meters, step_cost, levels, first, shots), chosen


def plan_steps(
    optimizer: str, step_cost: StepCost, meters: Meters, budget: float, shots: int | None = None
) -> Plan:
    """Return the plan for an optimiser of the user's: shots take about as long as a job's start."""
    level = shots or _level(_shots_for(step_cost, 2 * JOB_OVERHEAD_SECONDS))
    draft = _draft(optimizer, meters, budget, shots)
    return _scheduled(draft, meters, step_cost, [level], step_cost(level), shots)


def final_shots(meters: Meters, rows: int, seconds: float, shots: int | None) -> int:
    """Return the shots with which so many rows use up the last seconds, or 0 if none fit.

    They are a multiple of the user's `shots`, which are kept by repeating the rows.
    """
    unit = shots or LEAST_SHOTS
    one, two = (meters(unit).cost(count * rows).seconds for count in (1, 2))
    if one > seconds:
        return 0
    if shots:
        return shots * max(int((FINAL_MARGIN * seconds - one) / (two - one)) + 1, 1)
    most = _shots_for(lambda each: meters(each).cost(rows), FINAL_MARGIN * seconds)
    return unit * int(most / unit)


def _choose_slopes(meters: Meters, frequencies: np.ndarray, budget: float, shots: int) -> Slopes:
    meter = meters(shots)
    shifts, differences = Slopes("shifts", frequencies), Slopes("differences", frequencies)
    try:
        by_shifts = budget / shifts.cost(meter).seconds
    except LimitError:
        by_shifts = 0.0
    by_differences = budget / differences.cost(meter).seconds
    exact = by_shifts >= ENOUGH_STEPS or by_differences < 1.5 * by_shifts
    if (by_shifts if exact else by_differences) >= FEWEST_STEPS:
        return shifts if exact else differences
    job, pair = meter.cost(1).seconds, meter.cost(3).seconds - meter.cost(1).seconds
    directions = max(int((budget / ENOUGH_STEPS - job) / pair), int(job / pair), 1)
    if directions >= len(frequencies):
        return shifts if exact else differences
    return Slopes("directions", frequencies, directions)


def _shots_for(cost: StepCost, seconds: float) -> float:
    """The shots at which a call takes so long, within what one job holds."""
    least = cost(LEAST_SHOTS)
    fixed = least.jobs * JOB_OVERHEAD_SECONDS
    factor = min((seconds - fixed) / (least.seconds - fixed), MAX_JOB_SHOTS / least.shots / 8)
    return LEAST_SHOTS * max(factor, 1)


def _level(shots: float) -> int:
    """The nearest power of two, which twirling does not round."""
    return max(2 ** round(math.log2(shots)), LEAST_SHOTS)


def _draft(optimizer: str, meters: Meters, budget: float, shots: int | None) -> Plan:
    """A plan that has only its reserve: enough to measure both the start and the end."""
    least = meters(shots or LEAST_SHOTS).cost(2).seconds / FINAL_MARGIN
    reserve = max(least, FINAL_SHARE * budget)
    return Plan(optimizer, None, 0, (), 0, Cost(), budget, reserve, ())


def _scheduled(
    draft: Plan,
    meters: Meters,
    step_cost: StepCost,
    levels: list[int],
    first: Cost,
    shots: int | None,
) -> Plan:
    """Follow the plan to its end, as if every bill were the estimate."""
    costs = {level: step_cost(level) for level in levels}
    plan = replace(draft, prices=tuple((level, costs[level].seconds) for level in levels))
    if first.seconds + plan.reserve > plan.budget:
        least = first + meters(shots or LEAST_SHOTS).cost(2)
        raise BudgetError(
            f"One step and a final estimate need {least}, but the budget is "
            f"{duration(plan.budget)}. Raise budget= (in seconds) to "
            f"{math.ceil(first.seconds + plan.reserve)} or more"
            + (", or use fewer shots." if shots else "."),
            least,
        )
    schedule, total = [levels[0]], first
    while step := plan.next_step(total.seconds):
        schedule.append(step.shots)
        total += costs[step.shots]
    last = final_shots(meters, 1, plan.budget - total.seconds, shots)
    total += meters(shots or last).cost(last // (shots or last))
    return replace(plan, shots=tuple(schedule), final_shots=last, cost=total)
