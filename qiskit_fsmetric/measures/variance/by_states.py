"""Gradient variance from the gradients at sampled angles."""

from dataclasses import replace

import numpy as np

from ..._sim import (
    BLAMING_RUNS,
    PROPAGATION,
    STATES,
    NoisyGradients,
    PropagatedGradients,
    reduce_samples,
)
from ..._util.limits import affordable, require_work
from ..refinement import STATE_COUNTS, refined
from ..sampling import BLAME
from .engines import Engines
from .estimate import VarianceEstimate
from .full_noise import FullNoise
from .moments import GradientMoments
from .problem import VarianceProblem
from .totals import Draws, Totals, distribution_free_bound
from .twirling import bias_per_loss

# Noisy runs for each row, whose spread shows what sampling errors adds to the variance. Where the
# work limit leaves few rows, more rows are worth more than more runs.
_RUNS, _FEWEST_RUNS, _ENOUGH_ROWS = 8, 2, 256
_MOST_BLAMING_ROWS = 1024


def variance_by_states(
    problem: VarianceProblem, samples: int | None, engines: Engines
) -> VarianceEstimate:
    """Estimate the ideal and the noisy figures at the same parameter values."""
    columns, sampler, truncations = problem.columns, problem.sampler, engines.truncations
    ideal, noisy = engines
    runs, blamed_share, work, size = _RUNS, 1.0, ideal.work, ideal.size
    if isinstance(noisy, NoisyGradients):
        if samples is None and affordable(_ENOUGH_ROWS * (_RUNS + BLAMING_RUNS) * noisy.work) < 1:
            runs, blamed_share = _FEWEST_RUNS, 0.25
        work, size = work + (runs + blamed_share * BLAMING_RUNS) * noisy.work, noisy.size
    elif noisy:
        work, size = work + noisy.gradients.work, max(size, noisy.gradients.size)

    def summarise(start: int, stop: int) -> GradientMoments:
        rows = sampler.rows(start, stop)
        found = [ideal.gradients(rows).take(columns, axis=1)]
        if isinstance(noisy, NoisyGradients):
            generator = np.random.default_rng([sampler.seed, start])
            mean, jitter = (part[:, columns] for part in noisy.gradients(rows, runs, generator))
            return GradientMoments.of(np.stack([*found, mean]), np.stack([0 * jitter, jitter]))
        if noisy:
            found.append(noisy.gradients.gradients(rows).take(columns, axis=1))
        return GradientMoments.of(np.stack(found), np.zeros((len(found), stop - start, 1)))

    def estimate(count: int) -> VarianceEstimate:
        require_work(count * work, f"The gradient variance over {count:,} samples")
        sums = reduce_samples("Gradient variance", count, size, summarise, GradientMoments.merge)
        # What truncation has not reached is not known to be zero.
        cut = np.array([[each.dropped > 0] for each in truncations])
        live = (sums.largest > problem.rounding) | cut[0]
        moves = sums.squares > count * problem.rounding**2
        allowed = problem.possible.copy()
        if isinstance(noisy, FullNoise) and allowed[1].any():
            # Relaxation can give a slope to a parameter that has none without it.
            allowed[1] |= moves[1] | (abs(sums.mean[1]) > problem.rounding)
        varies = allowed & (moves | cut & (len(sampler.varying_columns()) > 0))
        variances, possible = sums.variances() * varies, allowed & (live | varies)
        mean = sums.norms.mean[0] + 4 * truncations[0].mean_square
        ceiling = distribution_free_bound(mean, problem.largest_norm, count)
        unseen, shrinks = 0.0, problem.noise_only_shrinks
        if isinstance(noisy, NoisyGradients):
            unseen = 2 * min(noisy.error_rate, 1 / (runs * count))

        def totals(values: np.ndarray, draws: Draws, nonzero: np.ndarray, name: str) -> Totals:
            values = values * nonzero.any(axis=1)
            if not nonzero.any():
                return Totals(values)
            errors = tuple(getattr(each, name) for each in truncations)
            return Totals(
                *(values, draws, ceiling, unseen),
                noise_only_shrinks=shrinks,
                truncation=(*errors, 0.0),
                dropped=truncations[-1].dropped,
            )

        return VarianceEstimate(
            count,
            variances,
            totals(variances.sum(axis=1), sums.deviations, varies, "variance"),
            totals(sums.norms.mean, sums.norms, possible, "mean_square"),
            possible,
            live,
            method=PROPAGATION if engines.propagates else STATES,
        )

    if samples is not None:
        found = estimate(samples)
    else:
        found = refined(estimate, VarianceEstimate.sampling_error, STATE_COUNTS, work)
    live = found.live
    narrowed = not sampler.is_uniform[columns].all() and problem.program.angles.is_affine
    if narrowed and (problem.possible[0] & ~live).any():
        # A recording holds only near the rows that it was made for.
        is_local = isinstance(ideal, PropagatedGradients)
        live = live | (is_local or problem.live_at_random(ideal))
    found = replace(found, live=live & problem.possible[0], work=found.samples * work)
    if noisy is None or not found.possible[0].any():
        return found
    rows = sampler.rows(0, min(int(blamed_share * found.samples), _MOST_BLAMING_ROWS), BLAME)
    if isinstance(noisy, FullNoise):
        return replace(found, losses=noisy.losses(rows, problem.culprits[0]), full_noise=True)
    losses = noisy.losses(rows, columns, np.random.default_rng([sampler.seed, 0, BLAME]))
    twirling = bias_per_loss(noisy.sites, problem.culprits[1], *noisy.rotations, problem.mixing)
    return found.blamed(problem, losses, twirling)
