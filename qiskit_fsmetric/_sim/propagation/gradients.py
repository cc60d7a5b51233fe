"""Gradients from one truncated recording, at a cut-off that suits their mean square.

A cut-off that is good for a value can be far too coarse for its gradient: at an angle θ, a branch
of the size θᵏ has the slope k·θᵏ⁻¹. So the gradients themselves are watched as the cut-off falls.
`python benchmarks/noise_accuracy.py truncation` checks their error on known cases.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._ir import Operator, Program
from ..._noise import Sites
from ..._util.limits import affordable, require_work
from ..._util.threads import thread_limit
from ...errors import WorkLimitError
from ..chunks import map_samples
from .graph import LEVEL
from .recorder import Recorder
from .recording import Recording
from .region import JITTER, Region
from .search import LEVELS
from .steps import program_steps

FIRST_CUTOFF = 2.0**-8

_NAME = "Pauli propagation"
_LEAST_CUTOFF = 1e-12
_WANTED_ERROR = 0.01  # of the mean square
_CHECKED_ROWS = 32
_CONVERGENCE = 0.6  # what a change counts for, against one at half the cut-off
_LOST_WEIGHT = 0.25
_MOST_SETUP = 3e10  # operations for walking the terms' cones, over all recordings


class Truncation(NamedTuple):
    """What a cut-off may have changed. Twice an error covers the true figure."""

    mean_square: float = 0.0
    variance: float = 0.0
    relative: float = 0.0
    """The error of the mean square, as a share of it."""
    dropped: float = 0.0
    """The share of the observable's weight that was cut off."""


class PropagatedGradients:
    """The gradient of one observable, for rows like the given ones. Call `refine` first."""

    def __init__(
        self, program: Program, sites: Sites, observable: Operator, rows: np.ndarray
    ) -> None:
        self._program, self._rows = program, rows
        self._recorder = Recorder(program, program_steps(program, sites), [observable], None)
        self._coefficients = self._recorder.coefficients.toarray()[0]
        self._varies = np.array([bool(sources) for sources in program.angles.terms], bool)
        self._region = Region.around(self._points(rows), JITTER * self._varies)
        self._recording: Recording
        self.size = 64.0 * (len(program.paulis) + len(self._coefficients) + 1)
        self.work = self.cutoff = math.inf
        self.truncation = Truncation()

    def record(self, cutoff: float, effort: float) -> bool:
        """Record at this cut-off, unless that takes more than `effort` beyond the cones."""
        recorder = self._recorder
        found = recorder.record(self._region, cutoff, recorder.terms.least_work + effort)
        if found:
            self._recording, self.cutoff = found, cutoff
            self.work = found.row_work(gradient=True) + 10.0 * len(self._program.paulis)
        return bool(found)

    def refine(self, columns: np.ndarray, effort: float, cutoff: float = FIRST_CUTOFF) -> None:
        """Lower the cut-off until the gradient by `columns` is precise, or `effort` is spent."""
        recorder, terms = self._recorder, self._recorder.terms
        require_work(terms.setup_work, _NAME)
        require_work(terms.least_work, _NAME)
        rounds = max(int(min(_MOST_SETUP, affordable(1)) // max(terms.least_work, 1)), 1)
        while True:
            before, is_first = recorder.spent + terms.least_work, self.cutoff == math.inf
            recorded = self.record(cutoff, effort / 2 if is_first else effort)
            work, rounds = max(recorder.spent - before, 1.0), rounds - 1
            effort -= work
            if not recorded:
                if not is_first:
                    return
                if cutoff > 0.1:
                    raise WorkLimitError(f"{_NAME} would pass the limit on time or memory.")
                cutoff *= 8
                continue
            self.truncation = self._truncation(columns)
            excess = self.truncation.relative / _WANTED_ERROR
            # The work grows about as the 3/2 power of the cut-off's inverse.
            fitting = (max(effort, 0) / work) ** (2 / 3)
            step = min(max(1.5 * excess, 2), 8 if rounds > 3 else 32, fitting)
            if excess <= 1 or step < 1.5 or rounds < 1 or cutoff < _LEAST_CUTOFF:
                return
            cutoff /= step

    def gradients(self, rows: np.ndarray) -> np.ndarray:
        """Return the derivatives by every parameter, (rows, parameters)."""
        return self._replay(self._recording, rows)

    def _points(self, rows: np.ndarray) -> np.ndarray:
        return np.exp(1j * self._program.angles.evaluate(rows))

    def _replay(self, recording: Recording, rows: np.ndarray) -> np.ndarray:
        if not len(self._coefficients):
            return np.zeros(rows.shape)

        def work(start: int, stop: int) -> np.ndarray:
            part, seeds = rows[start:stop], np.tile(self._coefficients, (stop - start, 1))
            _, by_angle = recording.values(self._points(part), seeds)
            return self._program.angles.pull_back(part, by_angle.copy())

        with thread_limit(recording.threads):
            return map_samples(work, len(rows), size=self.size, cost=self.work, what=_NAME)

    def _truncation(self, columns: np.ndarray) -> Truncation:
        """Add up the change since coarser cut-offs, the lost weight, and the largest lost slope."""
        recording, rows = self._recording, self._rows[:_CHECKED_ROWS]
        if not recording.dropped.any():
            return Truncation()
        levels = np.array([self._replay(_coarser(recording, k), rows) for k in range(LEVELS)])
        squares = self._coefficients**2
        dropped, largest = (squares @ recording.dropped).tolist()
        dropped /= squares.sum()
        lost_slope = math.sqrt(largest) * self._steepness(columns)

        def size_and_error(gradients: np.ndarray) -> tuple[float, float]:
            sizes = np.square(gradients).sum(axis=2).mean(axis=1)
            # Changes of both signs may leave the mean square as it is.
            moved = abs(sizes - sizes[0]) + np.square(gradients - gradients[0]).sum(2).mean(1)
            error = (moved * _CONVERGENCE ** (np.arange(LEVELS) - 1.0)).max()
            error += _LOST_WEIGHT * dropped / max(1 - dropped, 1e-3) * sizes[0]
            return sizes[0], float(error + lost_slope * (math.sqrt(sizes[0]) + lost_slope))

        levels = levels[:, :, columns]
        size, error = size_and_error(levels)
        _, variance_error = size_and_error(levels - levels.mean(axis=1, keepdims=True))
        return Truncation(error, variance_error, error / max(size, 1e-150), dropped)

    def _steepness(self, columns: np.ndarray) -> float:
        """The slope that branches of one size in all terms may have, for each unit of that size."""
        angles, trainable = self._program.angles, set(columns.tolist())
        pairs = [
            (k, column)
            for k in range(len(self._varies))
            for column in sorted(trainable.intersection(angles.columns(k)))
        ]
        if not pairs:
            return 0.0
        rotations, driving = np.array(pairs, np.intp).T
        slope = np.sqrt(np.square(angles.slopes(self._rows[:8], rotations, driving)).mean(0).max())
        moments = self._region.moments[rotations]
        smaller = (moments[:, ::2] ** 2 + moments[:, 1::2]).min(axis=1)  # of E cos² and E sin²
        # The terms' slopes add up with one sign as far as they share a parameter.
        terms = abs(self._coefficients).sum() ** 2 / (self._coefficients**2).sum()
        together = min(np.bincount(driving).max(), terms)
        return float(slope * math.sqrt(together / np.quantile(smaller, 0.25)))


def _coarser(recording: Recording, level: int) -> Recording:
    """The recording without the branches that 2^level times the cut-off would have dropped."""
    if not level:
        return recording
    scales = recording.scales.copy()
    scales[:, 1] *= recording.links[:, LEVEL] >= level
    return replace(recording, scales=scales)


def propagated_gradients(
    program: Program,
    observable: Operator,
    rows: np.ndarray,
    columns: np.ndarray,
    effort: float,
    sites: Sites | None = None,
    cutoff: float = FIRST_CUTOFF,
) -> PropagatedGradients:
    """Record for rows like these, as precisely as about `effort` allows."""
    found = PropagatedGradients(program, sites or Sites(), observable, rows)
    found.refine(columns, effort, cutoff)
    return found
