"""Gradient variance from simulated states, with sampled Pauli errors for noise."""

import numpy as np

from ..._noise import Sites, lower_with_noise
from ..._sim import RUNS, NoisyGradients, reduce_samples
from ..._util.limits import require_work
from ...errors import LimitError
from ..refinement import STATE_COUNTS, refined
from .estimate import VarianceEstimate
from .moments import GradientMoments
from .problem import VarianceProblem

_BLAMING_RUNS, _BLAMING_STREAM = 2048, 1
_CHEAP_RUN = 1e6  # operations


def variance_by_states(problem: VarianceProblem, samples: int | None) -> VarianceEstimate:
    """Estimate the ideal and the noisy variance at the same parameter values."""
    columns, sampler = problem.columns, problem.sampler
    expectation = problem.expectation()
    noisy = None if problem.sites is None else _noisy_gradients(problem, problem.sites)
    work = expectation.work + (RUNS * noisy.work if noisy else 0)
    size = noisy.size if noisy else expectation.size

    def summarise(start: int, stop: int) -> GradientMoments:
        rows = sampler.rows(start, stop)
        ideal = expectation.gradients(rows).take(columns, axis=1)
        if noisy is None:
            return GradientMoments.of(ideal[None], np.zeros((1, stop - start, 1)))
        generator = np.random.default_rng([sampler.seed, start])
        mean, jitter = (part[:, columns] for part in noisy.gradients(rows, generator))
        return GradientMoments.of(np.stack([ideal, mean]), np.stack([0 * jitter, jitter]))

    def estimate(count: int) -> VarianceEstimate:
        require_work(count * work, f"The gradient variance over {count:,} samples")
        sums = reduce_samples("Gradient variance", count, size, summarise, GradientMoments.merge)
        live = sums.largest > problem.rounding
        narrowed = not sampler.is_uniform[columns].all() and problem.program.angles.is_affine
        if narrowed and (problem.possible[0] & ~live).any():
            live |= problem.live_at_random(expectation)
        possible = problem.possible & (sums.squares > count * problem.rounding**2)
        losses = np.zeros(0)
        if noisy is not None and possible[0].any():
            generator = np.random.default_rng([sampler.seed, count, _BLAMING_STREAM])
            rows = sampler.rows(0, min(count, _BLAMING_RUNS))
            runs = min(2 * count, _BLAMING_RUNS)
            losses = noisy.losses(rows, runs, columns, sums.mean[0], generator)
        return VarianceEstimate(
            samples=count,
            per_parameter=sums.variances() * possible,
            covariance=sums.covariance(),
            third_moments=sums.third_moments(),
            possible=possible,
            live=int((live & problem.possible[0]).sum()),
            unseen=np.zeros(len(possible)),
            losses=losses,
        )

    if samples is not None:
        return estimate(samples)
    return refined(estimate, VarianceEstimate.worst_error, STATE_COUNTS, work)


def _noisy_gradients(problem: VarianceProblem, sites: Sites) -> NoisyGradients:
    """Untwirled noise, unless the constant angles that it leaves cost over four times as much."""
    noisy = NoisyGradients(problem.program, problem.operator, sites)
    if not sites.twirled:
        return noisy
    program, sites = lower_with_noise(problem.program, sites.channels, exact=True)
    try:
        exact = NoisyGradients(program, problem.operator, sites)
    except LimitError:
        return noisy
    return exact if exact.work <= max(4 * noisy.work, _CHEAP_RUN) else noisy
