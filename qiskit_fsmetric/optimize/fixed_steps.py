"""A run of a given number of steps."""

import math

import numpy as np

from .._io.container import nest, unnest
from .._ir import Operator
from ..execution import Evaluator, Run, SavedStep
from .choice import Stepper, greatest_stderr
from .scipy_methods import ScipyMethod
from .trace import ABOVE_START, STOPPED, Ending, Trace


def state_cost(
    method: Stepper | ScipyMethod, evaluator: Evaluator, count: int, steps: int, run: Run
) -> None:
    """Announce what so many steps of `count` parameters cost, or refuse them."""
    if isinstance(method, ScipyMethod):
        cost = method.cost(count) * method.evaluations(count, steps)
        run.plan(cost, "This run, at one evaluation a step,")
    else:
        run.plan(method.cost(count) * steps + evaluator.cost(1))


def descend(
    method: Stepper | ScipyMethod,
    evaluator: Evaluator,
    observable: Operator,
    trace: Trace,
    saved: SavedStep,
    steps: int,
    run: Run,
) -> Ending:
    """Take the steps that are left, and measure the end."""
    run.save(*saved)
    arrays = saved.arrays
    point, state = arrays["point"], unnest("optimizer", arrays)
    outcome = True, f"Took all {steps} steps."
    shots = None if run.device.exact else run.device.shots
    stderr = noise = greatest_stderr(observable, shots) if shots else 0.0
    try:
        if isinstance(method, ScipyMethod) and steps:
            result = method.minimize(point, steps, trace.add)
            outcome = bool(result.success), str(result.message)
            if not trace.stopped and not np.array_equal(result.x, trace.point):
                trace.add(result.x, method.value(result.x))
            if run.device.exact:
                # A search exploits the truncation of a wide circuit's values.
                trace.history[-1], stderr = _measured(evaluator, trace.point)
        else:
            for number in range(len(trace.history), steps):
                assert not isinstance(method, ScipyMethod)
                value, following = method.step(point, state, number)
                trace.add(point, value)
                point = following
                if run.directory is not None:
                    progressed = {"point": point, "history": np.array(trace.history)}
                    run.save(number + 1, {}, {**arrays, **progressed, **nest("optimizer", state)})
            value, stderr = _measured(evaluator, point)
            trace.add(point, value)
    except StopIteration:
        if not trace.stopped:
            raise
    first, last = trace.history[0], trace.history[-1]
    if trace.stopped:
        return Ending(trace.point, last, noise, False, STOPPED)
    if last > first + math.sqrt(2) * noise:
        return Ending(arrays["start"].copy(), first, noise, False, ABOVE_START)
    return Ending(trace.point, last, stderr, *outcome)


def _measured(evaluator: Evaluator, point: np.ndarray) -> tuple[float, float]:
    values, errors = evaluator.measure(point[None])
    return float(values[0, 0]), float(errors[0, 0])
