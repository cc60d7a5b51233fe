"""Chooses what computes the gradients at sampled angles, ideal and noisy."""

from __future__ import annotations

import contextlib
import math
from typing import NamedTuple

from ..._noise import lower_with_noise
from ..._sim import (
    FIRST_CUTOFF,
    Gradients,
    NoisyGradients,
    PropagatedGradients,
    Truncation,
    propagated_gradients,
)
from ..._util.limits import affordable
from ...errors import LimitError
from .full_noise import DensityNoise, FullNoise, PropagatedNoise
from .problem import VarianceProblem

_TYPICAL_ROWS = 256  # from which propagation learns where the angles lie
_ROUND = 1e10  # operations, for all the samples
_EFFORT = 4e9  # for recording
_QUICK_STATE, _QUICK_DENSITY = 2e6, 1e7  # operations for one row
_FEWEST_DENSITY_ROWS = 128
_CHEAP_RUN = 1e6
_PRECISE, _BETTER_THAN_PAULI_NOISE = 0.01, 0.05  # relative errors of truncation


class Engines(NamedTuple):
    ideal: Gradients
    noisy: FullNoise | NoisyGradients | None

    @property
    def propagates(self) -> bool:
        is_ideal = isinstance(self.ideal, PropagatedGradients)
        return is_ideal or isinstance(self.noisy, PropagatedNoise)

    @property
    def truncations(self) -> list[Truncation]:
        """(ideal,) or (ideal, noisy)."""
        return [getattr(each, "truncation", Truncation()) for each in self if each is not None]


def choose_engines(problem: VarianceProblem, *, exact: bool, propagate: bool) -> Engines:
    """Take exact methods where they are quick, and propagation where it does better.

    `exact` and `propagate` say which of the two are allowed.
    """
    ideal = _ideal(problem, exact, propagate)
    if problem.noise is None:
        return Engines(ideal, None)
    cutoff = min(getattr(ideal, "cutoff", FIRST_CUTOFF), FIRST_CUTOFF)
    return Engines(ideal, _noisy(problem, exact, propagate, cutoff))


def _rows_in_a_round(work: float) -> float:
    return min(_ROUND, affordable(1)) / work


def _ideal(problem: VarianceProblem, exact: bool, propagate: bool) -> Gradients:
    if not propagate:
        return problem.expectation()
    states, refusal = None, None
    if exact:
        try:
            states = problem.expectation()
        except LimitError as error:
            refusal = error
    if states and states.work <= _QUICK_STATE:
        return states
    effort = min(_EFFORT, affordable(4), 256 * states.work if states else math.inf)
    program, rows = (
        problem.program.select(problem.rotations),
        problem.sampler.rows(0, _TYPICAL_ROWS),
    )
    try:
        found = propagated_gradients(program, problem.varying_part, rows, problem.columns, effort)
    except LimitError as error:
        if states:
            return states
        raise refusal or error from None
    if states is None:
        return found
    # Few exact samples leave about this error.
    allowed = max(_PRECISE, _rows_in_a_round(states.work) ** -0.5)
    return found if found.truncation.relative <= allowed and found.work < states.work else states


def _noisy(
    problem: VarianceProblem, exact: bool, propagate: bool, cutoff: float
) -> FullNoise | NoisyGradients:
    density = propagated = None
    with contextlib.suppress(LimitError):
        density = DensityNoise(problem) if exact else None
    if density and _rows_in_a_round(density.gradients.work) < _FEWEST_DENSITY_ROWS:
        density = None
    if density and density.gradients.work <= _QUICK_DENSITY:
        return density
    if propagate:
        rows, effort = problem.sampler.rows(0, _TYPICAL_ROWS), min(_EFFORT, affordable(4))
        try:
            propagated = PropagatedNoise(problem, rows, effort, cutoff)
        except LimitError:
            if not exact:
                raise
    if propagated and (not exact or propagated.truncation.relative <= _BETTER_THAN_PAULI_NOISE):
        return propagated
    if density:
        return density
    try:
        sampled = _sampled_errors(problem)
    except LimitError:
        if propagated is None:
            raise
        return propagated
    return propagated if propagated and _rows_in_a_round(sampled.work) < _TYPICAL_ROWS else sampled


def _sampled_errors(problem: VarianceProblem) -> NoisyGradients:
    """Untwirled noise, unless the constant angles that it leaves cost over four times as much."""
    sites = problem.sites
    assert sites is not None
    noisy = NoisyGradients(problem.program, problem.operator, sites)
    if not sites.twirled:
        return noisy
    program, sites = lower_with_noise(problem.program, sites.channels, exact=True)
    try:
        exact = NoisyGradients(program, problem.operator, sites)
    except LimitError:
        return noisy
    return exact if exact.work <= max(4 * noisy.work, _CHEAP_RUN) else noisy
