"""Remedies: each is rehearsed with the seeds of the forecast's own runs, and kept if it helps."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...cost import duration
from ...errors import LimitError
from .ensemble import Ensemble
from .figures import Mitigation, Remedy
from .rehearser import Order, Rehearser

_WORTHWHILE = 0.05
"""A gain must be this share of the distance from `measured` to `best`."""
_LARGER_BUDGET = 4
_STARTS = {
    "pretrained": "Train on this computer first, and only refine on the device.",
    "small": "Start from small angles.",
    "uniform": "Start from uniform angles.",
}


def remedies(ensemble: Ensemble, mitigated: Mapping[str, Mitigation]) -> tuple[Remedy, ...]:
    """Return those that helped, the largest gain first."""
    best = ensemble.rehearser.noiseless.best
    least = _WORTHWHILE * (ensemble.reached - best + abs(ensemble.measured - ensemble.reached))
    least = max(least, 1e-6 * ensemble.rehearser.noiseless.size)
    tried = [*_in_training(ensemble), *_in_placing(ensemble), *_in_measuring(ensemble, mitigated)]
    return tuple(sorted((r for r in tried if r.gain > least), key=lambda remedy: -remedy.gain))


def _changes(ensemble: Ensemble) -> Iterator[tuple[str, str, Order]]:
    order, task, noiseless = ensemble.order, ensemble.order.task, ensemble.rehearser.noiseless
    own = task.start if isinstance(task.start, str) else None
    if own != "pretrained" and noiseless.is_quick and not ensemble.is_slow:
        for name in (name for name in _STARTS if name != own):
            yield _STARTS[name], f'initial_point="{name}"', order.with_task(start=name)
    elif own != "pretrained":
        text = "Start from the best point that this forecast found."
        yield text, "initial_point=forecast.best_point", order.with_task(start=noiseless.best_point)
    if task.optimizer != "adam" or task.options or task.steps is not None or order.shots:
        planned = order.with_task(optimizer="adam", options={}, steps=None)
        code = 'optimizer="adam", options=None, steps=None, shots=None'
        yield "Leave the optimiser and its shots to the plan.", code, replace(planned, shots=None)
    if task.steps is None:
        budget = _LARGER_BUDGET * order.budget
        yield f"Spend {duration(budget)}.", f"budget={budget:g}", replace(order, budget=budget)


def _in_training(ensemble: Ensemble) -> Iterator[Remedy]:
    for text, code, order in _changes(ensemble):
        with contextlib.suppress(LimitError):
            changed = Ensemble(ensemble.rehearser, order, ensemble.trials)
            if gain := _clear_gain(ensemble.ends, changed.ends):
                yield Remedy(text, f"fsm.minimize(..., {code})", "reached", gain)


def _in_placing(ensemble: Ensemble) -> Iterator[Remedy]:
    order, own = ensemble.order, ensemble.rehearser
    changes = []
    if not order.tailor:
        text = "Let the circuit be tailored for the observable."
        changes.append((text, "tailor=True", replace(order, tailor=True)))
    if order.copies is not None:
        changes.append(("Run as many copies as help.", "copies=None", replace(order, copies=None)))
    for text, code, other in changes:
        with contextlib.suppress(LimitError):
            rehearser = Rehearser(other, own.backend, own.noiseless, own.seed)
            changed, code = (
                Ensemble(rehearser, other, ensemble.trials),
                f"fsm.minimize(..., {code})",
            )
            before, after = (abs(each.measured - each.reached) for each in (ensemble, changed))
            yield max(
                Remedy(text, code, "reached", _clear_gain(ensemble.ends, changed.ends)),
                Remedy(text, code, "measured", before - after),
                key=lambda remedy: remedy.gain,
            )


def _in_measuring(ensemble: Ensemble, mitigated: Mapping[str, Mitigation]) -> Iterator[Remedy]:
    """PEC is no remedy of one line, since it needs the noise to be learned first."""
    if "zne" in mitigated and mitigated["zne"].seconds <= ensemble.order.budget:
        value, seconds = mitigated["zne"]
        yield Remedy(
            f"Measure the result with zero-noise extrapolation, in about {duration(seconds)}.",
            'EstimatorV2(backend, {"resilience_level": 2})'
            ".run([(result.circuit, result.observable)])",
            "measured",
            abs(ensemble.measured - ensemble.reached) - abs(value - ensemble.reached),
        )


def _clear_gain(before: np.ndarray, after: np.ndarray) -> float:
    """The fall of the median, or 0 if the runs scatter by as much."""
    noise = math.sqrt(before.var(ddof=1) / len(before) + after.var(ddof=1) / len(after))
    clear = before.mean() - after.mean() > 2 * noise or after.max() < before.min()
    return float(np.median(before) - np.median(after)) if clear else 0.0
