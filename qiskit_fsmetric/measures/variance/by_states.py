"""Gradient variance from simulated states, with sampled Pauli errors for noise."""

from dataclasses import replace

import numpy as np

from ..._noise import Sites, lower_with_noise
from ..._sim import BLAMING_RUNS, NoisyGradients, reduce_samples
from ..._util.limits import affordable, require_work
from ...errors import LimitError
from ..refinement import STATE_COUNTS, refined
from ..sampling import BLAME
from .estimate import VarianceEstimate
from .moments import GradientMoments
from .problem import VarianceProblem
from .totals import Draws, Totals, distribution_free_bound
from .twirling import bias_per_loss

# Noisy runs for each row, whose spread shows what sampling errors adds to the variance. Where the
# work limit leaves few rows, more rows are worth more than more runs.
_RUNS, _FEWEST_RUNS, _ENOUGH_ROWS = 8, 2, 256
_MOST_BLAMING_ROWS = 1024
_CHEAP_RUN = 1e6  # operations


def variance_by_states(problem: VarianceProblem, samples: int | None) -> VarianceEstimate:
    """Estimate the ideal and the noisy figures at the same parameter values."""
    columns, sampler = problem.columns, problem.sampler
    expectation = problem.expectation()
    noisy = None if problem.sites is None else _noisy_gradients(problem, problem.sites)
    runs, blamed_share, work = _RUNS, 1.0, expectation.work
    if noisy:
        if samples is None and affordable(_ENOUGH_ROWS * (_RUNS + BLAMING_RUNS) * noisy.work) < 1:
            runs, blamed_share = _FEWEST_RUNS, 0.25
        work += (runs + blamed_share * BLAMING_RUNS) * noisy.work
    size = noisy.size if noisy else expectation.size

    def summarise(start: int, stop: int) -> GradientMoments:
        rows = sampler.rows(start, stop)
        ideal = expectation.gradients(rows).take(columns, axis=1)
        if noisy is None:
            return GradientMoments.of(ideal[None], np.zeros((1, stop - start, 1)))
        generator = np.random.default_rng([sampler.seed, start])
        mean, jitter = (part[:, columns] for part in noisy.gradients(rows, runs, generator))
        return GradientMoments.of(np.stack([ideal, mean]), np.stack([0 * jitter, jitter]))

    def estimate(count: int) -> VarianceEstimate:
        require_work(count * work, f"The gradient variance over {count:,} samples")
        sums = reduce_samples("Gradient variance", count, size, summarise, GradientMoments.merge)
        live = sums.largest > problem.rounding
        varies = problem.possible & (sums.squares > count * problem.rounding**2)
        variances = sums.variances() * varies
        ceiling = distribution_free_bound(sums.norms.mean[0], problem.largest_norm, count)
        possible = problem.possible & (live | varies)
        unseen = 2 * min(noisy.error_rate, 1 / (runs * count)) if noisy else 0.0

        def totals(values: np.ndarray, draws: Draws, nonzero: np.ndarray) -> Totals:
            values = values * nonzero.any(axis=1)
            if not nonzero.any():
                return Totals(values)
            return Totals(
                values, draws, ceiling, unseen, noise_only_shrinks=problem.noise_only_shrinks
            )

        variance = totals(variances.sum(axis=1), sums.deviations, varies)
        mean_square = totals(sums.norms.mean, sums.norms, possible)
        return VarianceEstimate(count, variances, variance, mean_square, possible, live)

    if samples is not None:
        found = estimate(samples)
    else:
        found = refined(estimate, VarianceEstimate.sampling_error, STATE_COUNTS, work)
    live = found.live
    narrowed = not sampler.is_uniform[columns].all() and problem.program.angles.is_affine
    if narrowed and (problem.possible[0] & ~live).any():
        live = live | problem.live_at_random(expectation)
    found = replace(found, live=live & problem.possible[0], work=found.samples * work)
    if noisy is None or not found.possible[0].any():
        return found
    rows = sampler.rows(0, min(int(blamed_share * found.samples), _MOST_BLAMING_ROWS), BLAME)
    losses = noisy.losses(rows, columns, np.random.default_rng([sampler.seed, 0, BLAME]))
    return found.blamed(losses, bias_per_loss(noisy.sites, *noisy.rotations, problem.mixing))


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
