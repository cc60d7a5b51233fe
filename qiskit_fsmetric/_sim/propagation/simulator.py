"""Expectation values by Pauli propagation: which recording serves which rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._ir import Operator, Program
from ..._noise import NoiseSource, Sites, circuit_channels, lower_with_noise
from ..._util.limits import OPERATIONS_PER_SECOND, affordable, require_work
from ..._util.progress import progress
from ..._util.threads import thread_limit
from ...errors import LimitError
from ..chunks import map_samples
from ..protocol import Estimate, Estimates, Simulator, Tolerances
from .recorder import Fit, Recorder
from .recording import Recording
from .region import JITTER, Region
from .search import LEVELS
from .steps import Steps, program_steps

DEFAULT_EFFORT = 15 * OPERATIONS_PER_SECOND
REQUESTED_EFFORT = 120 * OPERATIONS_PER_SECOND
"""The work that one call may put into recording, without a tolerance and with one."""

_NAME = "Pauli propagation"
_SCATTERED = 0.1
"""The mean spread above which rows may be cheaper to record one by one."""
_EXACT_TRY = 2e8
_POINT_BYTES = 1 << 28


class PropagationSimulator(Simulator):
    def __init__(self, program: Program, noise: NoiseSource | None = None) -> None:
        self._program, sites = program, Sites()
        if noise is not None:
            channels = circuit_channels(program.circuit, noise, relaxation=True)
            self._program, sites = lower_with_noise(program, channels, exact=True)
        self._steps = program_steps(self._program, sites)

    def expectations(
        self, observables: Sequence[Operator], tolerance: Tolerances = None
    ) -> PropagatedExpectations:
        return PropagatedExpectations(self._program, self._steps, observables, tolerance)


class _Call(NamedTuple):
    rows: np.ndarray
    points: np.ndarray  # e^{iφ}, (rows, rotations)
    weights: np.ndarray | None
    errors: bool
    strict: bool
    deadline: float  # for the recorder's `spent`
    table: np.ndarray  # the values, errors and gradient of each row


class PropagatedExpectations(Estimates):
    """Keeps its last recording, for as long as the rows stay in that recording's region."""

    method = "propagation"

    def __init__(
        self, program: Program, steps: Steps, observables: Sequence[Operator], tolerance: Tolerances
    ) -> None:
        self._program, self.count = program, len(observables)
        self.recorder = Recorder(program, steps, observables, tolerance)
        self.effort = REQUESTED_EFFORT if self.recorder.has_tolerance else DEFAULT_EFFORT
        terms = len(self.recorder.terms)
        self.size = 64.0 * (len(program.paulis) + LEVELS * (terms + self.count) + 1)
        self.work = 10.0 * terms * (len(program.paulis) + 1)
        self.kept: Fit | None = None
        self._varies = np.array([bool(sources) for sources in program.angles.terms], bool)
        self._exact_effort = self._shared_effort = 0.0  # with which each has been tried in vain
        self._used = False

    def estimate(
        self, rows: np.ndarray, weights: np.ndarray | None = None, *, errors: bool = True
    ) -> Estimate:
        require_work(self.recorder.terms.setup_work, _NAME)
        return self.within(min(self.effort, affordable(1)), rows, weights, errors, strict=False)

    def within(
        self,
        effort: float,
        rows: np.ndarray,
        weights: np.ndarray | None,
        errors: bool,
        *,
        strict: bool,
    ) -> Estimate:
        """Estimate with about this much work at most. If `strict`, meet the tolerance or raise."""
        count, deadline = self.count, self.recorder.spent + effort
        table = np.zeros((len(rows), 2 * count + (0 if weights is None else rows.shape[1])))
        batch = max(1, int(_POINT_BYTES // self.size))
        with progress(_NAME):
            for start in range(0, len(rows), batch):
                part = slice(start, start + batch)
                points = np.exp(1j * self._program.angles.evaluate(rows[part]))
                own = None if weights is None else weights[part]
                self._fill(_Call(rows[part], points, own, errors, strict, deadline, table[part]))
                self._used = True
        values, found, gradients = np.split(table, [count, 2 * count], axis=1)
        return Estimate(values, found if errors else None, None if weights is None else gradients)

    def _fill(self, call: _Call) -> None:
        waiting, fit = np.arange(len(call.rows)), self.kept
        if fit and (fit.recording.is_exact or fit.recording.region.holds(call.points)):
            waiting = self._serve(fit, call, waiting, fresh=False)
        while len(waiting):
            fit = self._fit_together(call, call.points[waiting])
            if fit and 2 * len(waiting) > len(call.rows):
                self.kept, self.work = fit, fit.recording.row_work(gradient=True)
            left = self._serve(fit, call, waiting, fresh=True) if fit else waiting
            if len(left) == len(waiting):
                self._one_by_one(call, waiting)
                break
            waiting = left

    def _fit_together(self, call: _Call, points: np.ndarray) -> Fit | None:
        """Record one graph for all rows, unless one for each is likely to be cheaper."""
        recorder, region = self.recorder, self._region(call, points)
        if exact := self._fit_exactly(region, call.deadline - recorder.spent):
            return exact
        before, effort = recorder.spent, call.deadline - recorder.spent
        if len(points) == 1 or region.spread[self._varies].sum() <= _SCATTERED * self._varies.sum():
            return recorder.tighten(region, points, effort, call.strict)
        cutoff, first = recorder.cutoff, points[:1]
        single = recorder.tighten(self._region(call, first), first, effort / 4, call.strict)
        apart, effort = len(points) * (recorder.spent - before), call.deadline - recorder.spent
        if apart > effort:
            recorder.cutoff = cutoff
            return recorder.tighten(region, points, effort, call.strict)
        if single.excess > 1 or apart / 2 < 2 * self._shared_effort:
            return None
        cutoff, recorder.cutoff = recorder.cutoff, cutoff
        try:
            return recorder.tighten(region, points, apart / 2, strict=True)
        except LimitError:
            recorder.cutoff, self._shared_effort = cutoff, apart / 2
            return None

    def _fit_exactly(self, region: Region, effort: float) -> Fit | None:
        """A graph without a cut-off serves all angles, so it is always worth a short try."""
        recorder, least = self.recorder, self.recorder.terms.least_work
        if optional := recorder.tolerance.all():
            effort = min(recorder.short_try, least + _EXACT_TRY, least + (effort - least) / 4)
        if (extra := effort - least) > 2 * self._exact_effort:
            if recording := recorder.record(region, 0.0, effort):
                return Fit(recording, 0.0)
            self._exact_effort = extra
        if not optional:
            raise LimitError(
                f"{_NAME} without a cut-off would pass the limit on time or memory. "
                "Allow a tolerance above 0."
            )
        return None

    def _one_by_one(self, call: _Call, waiting: np.ndarray) -> None:
        recorder, before = self.recorder, self.recorder.spent
        for done, row in enumerate(waiting[:, None]):
            effort = (call.deadline - recorder.spent) / (len(waiting) - done)
            region = self._region(call, call.points[row])
            fit = recorder.tighten(region, call.points[row], effort, call.strict)
            self._serve(fit, call, row, fresh=True)
        if 2 * len(waiting) > len(call.rows):
            self.work = (recorder.spent - before) / len(waiting)

    def _region(self, call: _Call, points: np.ndarray) -> Region:
        lasting = call.weights is not None or self._used or len(points) > 1
        return Region.around(points, JITTER * self._varies * lasting)

    def _serve(self, fit: Fit, call: _Call, waiting: np.ndarray, *, fresh: bool) -> np.ndarray:
        """Fill in the rows that a recording is good for, and return the others."""
        recorder, recording, rows = self.recorder, fit.recording, waiting
        if not recording.is_exact and recording.region.overshoot(call.points[rows]).any():
            # One angle in each light cone may be anywhere, as in the parameter-shift rule.
            allowed = 1 + 0.1 * (recorder.terms.seen @ recording.region.spread)
            rows = rows[(recorder.strays(recording, call.points[rows]) <= allowed).all(axis=1)]
        cost = recording.row_work(call.weights is not None)
        require_work(len(rows) * cost, _NAME)
        if call.strict and recorder.spent + len(rows) * cost > call.deadline:
            raise LimitError(f"{_NAME} would pass the limit on time.")
        recorder.spent += len(rows) * cost

        def work(start: int, stop: int) -> np.ndarray:
            return self._evaluate(recording, call, rows[start:stop])

        with thread_limit(recording.threads):
            call.table[rows] = map_samples(work, len(rows), size=self.size, cost=cost, what=_NAME)
        can_improve = fit.excess <= 1 and recorder.spent + 4 * fit.work < call.deadline
        if call.errors and (not fresh or (len(waiting) > 1 and (can_improve or call.strict))):
            # Where the limits allow no better, a recording's own error is the standard.
            allowed = recorder.tolerance * (1.5 * fit.excess if fit.excess > 1 else 1)
            rows = rows[(call.table[rows, self.count : 2 * self.count] <= allowed).all(axis=1)]
        return np.setdiff1d(waiting, rows, assume_unique=True)

    def _evaluate(self, recording: Recording, call: _Call, rows: np.ndarray) -> np.ndarray:
        count, points, recorder = self.count, call.points[rows], self.recorder
        table, by_term = np.zeros((len(rows), call.table.shape[1])), None
        if call.errors and not recording.is_exact:
            by_term, table[:, count : 2 * count] = recorder.errors(recording, points)
        if call.weights is not None:
            seeds = (recorder.coefficients.T @ call.weights[rows].T).T
            by_term, by_angle = recording.values(points, seeds)
            table[:, 2 * count :] = self._program.angles.pull_back(call.rows[rows], by_angle.copy())
        elif by_term is None:
            by_term, _ = recording.values(points)
        table[:, :count] = (recorder.coefficients @ by_term.T).T + recorder.constants
        return table
