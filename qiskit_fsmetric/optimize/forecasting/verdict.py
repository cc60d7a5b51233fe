"""A forecast's figures in a few plain sentences."""

import math

from ...cost import duration
from .figures import Figures, Outcome

_MOST, _HARDLY = 0.5, 0.1
"""Shares of the way from the start to the best value."""
_SOLVED = 0.01
"""A value this near to the ground state, as a share of the way from the start, solves it."""
_OPENINGS = {"trains": "It trains", "partly": "It trains in part", "fails": "It does not train"}


def outcome(figures: Figures, baseline: float) -> Outcome:
    """Judge the way from `baseline`, the value before any training, to the best one."""
    assert figures.reached_range and figures.measured_range
    assert figures.best is not None and figures.reached is not None
    way, worst = baseline - figures.best, figures.reached_range[1]
    if baseline - figures.reached <= _HARDLY * way or way <= 1e-9 * abs(baseline):
        return "fails"
    on_target = figures.target is None or worst <= figures.target
    is_seen = figures.measured_range[1] < baseline
    return "trains" if baseline - worst >= _MOST * way and is_seen and on_target else "partly"


def verdict(figures: Figures, baseline: float, largest_budget: float) -> str:
    """Say what will happen, what limits it, how far the target is, and what a laptop did."""
    assert figures.start is not None and figures.best is not None
    assert figures.reached is not None and figures.measured is not None
    shown = figures.shown
    report = f"The device will report {shown(figures.measured)}"
    if figures.measured > baseline:
        report += f", which is worse than the {shown(baseline)} of the untrained circuit"
    elif figures.measured_range and figures.measured_range[1] > baseline:
        report += f", and may well report worse than the {shown(baseline)} of the untrained circuit"
    sentences = [
        f"{_OPENINGS[figures.outcome]}: {duration(figures.budget)} on {figures.backend} take the "
        f"noiseless value from {shown(figures.start)} to {shown(figures.reached)}.",
        f"{report}.",
        _limit(figures),
        _target(figures, largest_budget),
        _laptop(figures, baseline),
    ]
    return " ".join(filter(None, sentences))


def _limit(figures: Figures) -> str:
    if figures.limit is None:
        return ""
    loss = figures.shown(figures.losses[figures.limit])
    return {
        "ansatz": f"The limit is the ansatz, whose best found is {loss} above the ground state.",
        "plateau": "The limit is a plateau: at the start, the gradient is below the shot noise.",
        "local minimum": f"The limit is a local minimum, {loss} above the best one found.",
        "shots": f"The limit is shots: with exact gradients, training would go {loss} lower.",
        "noise": f"The limit is noise, which costs {loss}.",
    }[figures.limit]


def _target(figures: Figures, largest_budget: float) -> str:
    target, seconds = figures.target, figures.seconds_to_target
    if target is None:
        return ""
    name = f"target of {figures.shown(target)}"
    if seconds is None:
        return f"The {name} takes more than {duration(largest_budget)}."
    if seconds < math.inf:
        unseen = figures.measured is not None and figures.measured > target >= (
            figures.reached or 0
        )
        caveat = ", but noise keeps the device from reporting it" * unseen
        return f"The {name} takes about {duration(seconds)}{caveat}."
    if figures.ground is not None and target < figures.ground:
        return f"The {name} is below the ground state."
    if figures.best is not None and target < figures.best:
        return f"The ansatz puts the {name} out of reach, as far as was found."
    return f"Noise puts the {name} out of reach: it moves the minimum."


def _laptop(figures: Figures, baseline: float) -> str:
    best, ground, target = figures.best, figures.ground, figures.target
    assert best is not None
    if target is not None:
        solved = best <= target
    else:
        solved = ground is not None and best - ground <= _SOLVED * (baseline - ground)
    found = f"This computer has just found {figures.shown(best)} without a QPU"
    return f"{found}, which solves the problem." if solved else f"{found}."
