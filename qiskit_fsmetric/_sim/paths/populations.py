"""Runs independent populations of paths, whose spread gives the error bar."""

from typing import NamedTuple

import numpy as np

from ..._util.limits import require_memory, require_work
from ..._util.threads import map_chunks
from .plan import Plan
from .walk import NOISE, PIVOT, trace, walk

_POPULATIONS = 32  # at least; fewer would make the error bar itself uncertain
_LANES = 64  # paths that share one random word
_LARGEST_POPULATION = 8192
_TAPE_BYTES = 64 << 20
_EXAMPLES = 16  # paths kept from each of the first populations, to blame noise on its sources
_OPERATIONS_PER_STEP = 20  # in rotations of one amplitude, measured


class Moments(NamedTuple):
    """Means over paths. Where an axis has length 2, it is (ideal, noisy)."""

    paths: int
    per_rotation: np.ndarray  # (2, rotations): the variance of the derivative by each angle
    totals: np.ndarray  # (populations, 2): its weighted sum over the rotations
    squares: np.ndarray  # (populations,): the ideal E[⟨O⟩²]
    example_codes: np.ndarray  # (steps, examples)
    example_shares: np.ndarray  # (examples,): the share of the ideal total that each stands for


def path_work(plan: Plan) -> float:
    """The operations that one path costs."""
    return _OPERATIONS_PER_STEP * (len(plan.kinds) + 1) * len(plan.coefficients)


def run_populations(plan: Plan, paths: int, importance: np.ndarray, seed: int) -> Moments:
    """Walk at least `paths` paths. `importance` weighs each rotation in the totals."""
    steps = len(plan.kinds)
    # Each layer and each pivot may resample once.
    events = len(np.unique(plan.layers[plan.kinds != NOISE])) + int((plan.kinds == PIVOT).sum())
    path_bytes = steps + 4 * events + 8 * (len(plan.strings) + len(plan.coefficients) + 8)
    largest = min(_LARGEST_POPULATION, _TAPE_BYTES // path_bytes)
    size = _LANES * max(1, min(-(-paths // (_POPULATIONS * _LANES)), largest // _LANES))
    count = max(_POPULATIONS, -(-paths // size))
    require_work(size * count * path_work(plan), f"Walking {size * count:,} Pauli paths")
    require_memory(size * path_bytes + 24 * count, "Walking Pauli paths")

    step_importance = np.zeros(steps)
    step_importance[plan.rotation_steps] = importance
    magnitudes = np.abs(plan.coefficients).sum(axis=0)
    cumulative = np.cumsum(magnitudes**2)
    starts = np.concatenate([np.ones((2, len(magnitudes))), plan.coefficients / magnitudes])
    starts[0] = cumulative[-1] / size
    ideal_squares = starts[2:].sum(axis=0) ** 2
    totals, squares = np.zeros((count, 2)), np.zeros(count)
    examples = np.zeros((_POPULATIONS, steps, _EXAMPLES), np.uint8)

    def run(first: int, stop: int) -> np.ndarray:
        tape, parents = np.empty((steps, size), np.uint8), np.empty((events, size), np.int32)
        moments, summed = np.zeros((2, steps)), np.zeros((2, steps))
        generator = np.random.default_rng([seed, size, first])
        for index in range(first, stop):
            state = generator.bit_generator.random_raw(1)
            marks = (np.arange(size) + generator.random()) * (cumulative[-1] / size)
            groups = np.searchsorted(cumulative[:-1], marks)
            values, resampled = starts.take(groups, axis=1), np.zeros(steps, np.bool_)
            origins = groups.astype(np.uint64)[None]
            walk(
                plan.kinds,
                plan.layers,
                plan.axes,
                plan.probes,
                plan.fidelities,
                plan.member_codes,
                plan.strings.take(groups, axis=1),
                origins,
                values,
                state,
                tape,
                parents,
                resampled,
            )
            weights = values[0] * np.array([ideal_squares[origins[0]], values[2:].sum(axis=0) ** 2])
            squares[index] = weights[0].sum()
            kept = examples[index] if index < _POPULATIONS else np.empty((steps, 1), np.uint8)
            trace(plan.kinds, tape, parents, resampled, weights, state, moments, kept)
            totals[index] = moments @ step_importance
            summed += moments
        return summed

    # A few chunks, fixed by the sample count alone, keep the sums the same on any thread count.
    chunks = 2 if size * steps < 100_000 else _POPULATIONS
    summed = np.sum(map_chunks(run, count, -(-count // chunks)), axis=0)
    codes = np.concatenate(examples, axis=1)
    shares = np.repeat(squares[:_POPULATIONS], _EXAMPLES) * (step_importance @ (codes & 1))
    return Moments(
        size * count,
        summed[:, plan.rotation_steps] / count,
        totals,
        squares,
        codes,
        shares / (shares.sum() or 1),
    )


def losses(plan: Plan, moments: Moments, sources: np.ndarray) -> np.ndarray:
    """The share of the ideal total that each source of noise alone removes.

    `sources` numbers the source of every site of the circuit.
    """
    count = sources.max(initial=-1) + 1
    if not len(plan.sites):
        return np.zeros(count)
    order = np.argsort(sources[plan.sites], kind="stable")
    present, starts = np.unique(sources[plan.sites][order], return_index=True)
    lost = np.zeros(count)
    for source, sites in zip(present, np.split(order, starts[1:]), strict=True):
        codes = moments.example_codes[plan.site_steps[sites]]
        fidelity = plan.site_fidelities[sites[:, None], codes].prod(axis=0)
        lost[source] = (1 - fidelity**2) @ moments.example_shares
    return lost
