"""Gradient variance from Pauli paths (the method of arXiv:2509.11307, with resampling)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..._ir import Program, Term
from ..._noise import Sites
from ..._sim import PIVOT, UNGUIDED_SHARE, Plan, losses, make_plan, path_work, run_populations
from ..refinement import PATH_COUNTS, refined
from .by_trellis import exact_moments
from .estimate import ROUGH, VarianceEstimate
from .problem import VarianceProblem
from .totals import Draws, Totals, distribution_free_bound
from .twirling import bias_per_loss

_CHEAP_QUBITS = 14


def plan_paths(
    program: Program, rotations: list[int], groups: Sequence[Sequence[Term]], sites: Sites | None
) -> Plan:
    """Plan a walk in the order of the parameters, which no transpiler stage changes."""
    ranks = np.array([min(program.angles.columns(k), default=-1) for k in rotations], np.int64)
    return make_plan(program.paulis, rotations, ranks, groups, sites or Sites())


def variance_by_paths(problem: VarianceProblem, paths: int | None) -> VarianceEstimate:
    """Estimate the ideal and the noisy variance from the same paths."""
    program, rotations, sites = problem.program, problem.rotations, problem.sites
    rows, width = problem.possible.shape
    groups = problem.groups
    if not groups:
        return VarianceEstimate.zero(rows, width)
    plan = plan_paths(program, rotations, groups, sites)
    sources = problem.culprits[1]

    # Each trainable parameter drives one rotation, and its variance scales with the slope squared.
    place = {column: position for position, column in enumerate(problem.columns.tolist())}
    driven, squared_slopes = np.zeros(width, np.intp), np.zeros(width)
    for index, rotation in enumerate(rotations):
        for source, slope in program.angles.terms[rotation]:
            if source in place:
                driven[place[source]], squared_slopes[place[source]] = index, slope**2
    importance = np.bincount(driven, squared_slopes, len(rotations))
    largest_square = float((np.abs(plan.coefficients).sum(axis=0) ** 2).sum())
    largest_total = importance.sum() * largest_square
    bias = bias_per_loss(sites or Sites(), sources, program.paulis, rotations, problem.mixing)

    # A parameter that no path reaches counts as live, unless a cheap simulation shows it dead.
    @cache
    def may_be_live() -> np.ndarray:
        if (plan.kinds == PIVOT).sum() > _CHEAP_QUBITS:
            return problem.possible[0]
        return problem.possible[0] & problem.live_at_random(problem.expectation())

    def estimate(count: int) -> VarianceEstimate:
        moments = run_populations(plan, count, importance, problem.sampler.seed)
        variances = moments.per_rotation[:rows, driven] * squared_slopes
        live = variances[0] > 0
        if (live != problem.possible[0]).any():
            live |= may_be_live()
        draws = Draws.of(moments.totals[:, :rows].T)
        # Only the paths that no guide has steered are sure to find what the guides avoid.
        unguided = UNGUIDED_SHARE * moments.paths
        ceiling = distribution_free_bound(draws.mean[0], largest_total, unguided)
        # At uniform angles a derivative has the mean 0, so its variance is its mean square.
        totals = Totals(
            draws.mean, draws, ceiling, 1 / moments.paths, 0.0, problem.noise_only_shrinks
        )
        found = VarianceEstimate(
            moments.paths,
            variances,
            totals,
            totals,
            possible=problem.possible & (live | (variances > 0)),
            live=live,
            scrambled=largest_total * 0.5 ** int((plan.kinds == PIVOT).sum() + 1),
            polarisation=float(moments.squares.mean()) / largest_square,
        )
        if sites is None:
            return found
        return found.blamed(problem, losses(plan, moments, sources), bias)

    if paths is not None:
        return estimate(paths)
    found = refined(estimate, VarianceEstimate.sampling_error, PATH_COUNTS, path_work(plan))
    is_precise = found.variance.figure(0).relative_error <= (ROUGH if sites is None else 1)
    if is_precise or (exact := exact_moments(program, rotations, groups)) is None:
        return found
    variances = exact[1][driven] * squared_slopes
    if sites is not None:
        ceiling = float(variances.sum()) if problem.noise_only_shrinks else found.variance.ceiling
        bounded = replace(found.variance, ceiling=ceiling)
        return replace(found, variance=bounded, mean_square=bounded, live=variances > 0)
    totals, live = Totals(variances.sum(keepdims=True)), variances > 0
    polarisation = exact[0] / largest_square
    return VarianceEstimate(
        0, variances[None], totals, totals, live[None], live, polarisation=polarisation
    )
