"""Following a plan on a model of the device, from many starts at once."""

from typing import NamedTuple

import numpy as np

from .._io.container import Arrays
from .annealing import AnnealedAdam
from .plan import Plan
from .slopes import Meters


class Rehearsal(NamedTuple):
    """The points (steps + 1, B, P) and billed seconds (steps + 1,): first, and after each step."""

    points: np.ndarray
    seconds: np.ndarray


def rehearse(plan: Plan, rule: AnnealedAdam, meters: Meters, starts: np.ndarray) -> Rehearsal:
    """Take the steps that `minimize` takes if every bill is the estimate, from starts (B, P)."""
    points, seconds = [starts], [0.0]
    state: Arrays = {}
    while step := plan.next_step(seconds[-1]):
        meter, number = meters(step.shots), len(points) - 1
        points.append(rule.step(meter, points[-1], state, number, step.progress)[1])
        billed = step.seconds if number else rule.slopes.cost(meter, first=True).seconds
        seconds.append(seconds[-1] + billed)
    return Rehearsal(np.array(points), np.array(seconds))
