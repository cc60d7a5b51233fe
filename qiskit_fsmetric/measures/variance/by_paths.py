"""Gradient variance from Pauli paths (the method of arXiv:2509.11307, with resampling)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..._ir import Program, Term, interfering
from ..._noise import Sites
from ..._sim import PIVOT, UNGUIDED_SHARE, Plan, losses, make_plan, path_work, run_populations
from ..refinement import PATH_COUNTS, refined
from .estimate import VarianceEstimate
from .problem import VarianceProblem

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
    groups = interfering(problem.terms, [program.paulis[k] for k in rotations])
    if not groups:
        return VarianceEstimate.zero(rows, width)
    plan = plan_paths(program, rotations, groups, sites)
    sources = (sites or Sites()).sources()[1]

    # Each trainable parameter drives one rotation, and its variance scales with the slope squared.
    place = {column: position for position, column in enumerate(problem.columns.tolist())}
    driven, squared_slopes = np.zeros(width, np.intp), np.zeros(width)
    for index, rotation in enumerate(rotations):
        for source, slope in program.angles.terms[rotation]:
            if source in place:
                driven[place[source]], squared_slopes[place[source]] = index, slope**2
    importance = np.bincount(driven, squared_slopes, len(rotations))
    largest_total = importance.sum() * (np.abs(plan.coefficients).sum(axis=0) ** 2).sum()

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
        totals = moments.totals[:, :rows]
        covariance = np.atleast_2d(np.cov(totals.T)) / len(totals)
        # The rule of three, on the paths that no guide has steered. The noisy variance can have
        # been missed only to the extent that the ideal one is uncertain.
        unseen = np.full(rows, 3 * largest_total / (UNGUIDED_SHARE * moments.paths))
        if total := variances[0].sum():
            unseen[1:] = min(unseen[0], 3 * (covariance[0, 0] / total + total / moments.paths))
        return VarianceEstimate(
            samples=moments.paths,
            per_parameter=variances,
            covariance=covariance,
            third_moments=((totals - totals.mean(axis=0)) ** 3).sum(axis=0) / len(totals) ** 3,
            possible=problem.possible & (live | (variances > 0)),
            live=int(live.sum()),
            unseen=unseen,
            losses=losses(plan, moments, sources),
        )

    if paths is not None:
        return estimate(paths)
    return refined(estimate, VarianceEstimate.worst_error, PATH_COUNTS, path_work(plan))
