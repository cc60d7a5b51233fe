"""Expectation values by Pauli propagation, at a cut-off that is chosen to meet a tolerance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._ir import Operator, Program, as_paulis
from ..._noise import NoiseSource, Sites, circuit_channels, lower_with_noise
from ..._util.limits import OPERATIONS_PER_SECOND, affordable, require_work
from ..._util.progress import progress
from ..._util.simd import LANES
from ..._util.threads import thread_limit
from ...errors import LimitError
from ..chunks import map_samples
from ..protocol import Estimate, Estimates, Simulator, Tolerances
from .recording import Recording, Terms, record
from .region import JITTER, Region
from .search import LEVELS
from .steps import packed, program_steps
from .truncation import TruncationErrors

RELATIVE_TOLERANCE = 1e-3
"""The default tolerance, as a share of the sum of an observable's absolute coefficients."""
DEFAULT_EFFORT = 15 * OPERATIONS_PER_SECOND
REQUESTED_EFFORT = 120 * OPERATIONS_PER_SECOND
"""The work that one call may put into recording, without a tolerance and with one."""

_FIRST_CUTOFF, _LEAST_CUTOFF = 1 / 64, 1e-15
_EXACT_EFFORT = 1e8
"""A graph without a cut-off serves all angles, so it is worth one short try."""
_CHECKED_ROWS = 16
_SCATTERED = 0.1
"""The mean spread above which rows may be cheaper to record one by one."""


class PropagationSimulator(Simulator):
    def __init__(self, program: Program, noise: NoiseSource | None = None) -> None:
        self.program, sites = program, Sites()
        if noise is not None:
            channels = circuit_channels(program.circuit, noise, relaxation=True)
            self.program, sites = lower_with_noise(program, channels, exact=True)
        self.steps = program_steps(self.program, sites)

    def expectations(
        self, observables: Sequence[Operator], tolerance: Tolerances = None
    ) -> PropagatedExpectations:
        return PropagatedExpectations(self, observables, tolerance)


class _Fit(NamedTuple):
    """A recording, and how it did on the rows that it was made for."""

    recording: Recording
    excess: float
    """The largest error, as a multiple of its tolerance."""


class PropagatedExpectations(Estimates):
    """Keeps its last recording, for as long as the rows stay in that recording's region."""

    method = "propagation"

    def __init__(
        self,
        simulator: PropagationSimulator,
        observables: Sequence[Operator],
        tolerance: Tolerances,
    ) -> None:
        program = self._program = simulator.program
        strings, self._coefficients, self._constants = _distinct_terms(program, observables)
        self.terms = Terms(simulator.steps, len(program.paulis), strings)
        self._truncation = TruncationErrors(self._coefficients)
        self.count, norms = len(observables), self._truncation.norms
        asked = np.broadcast_to(np.array(tolerance, float), self.count)  # None becomes NaN.
        self.tolerance = np.where(np.isnan(asked), RELATIVE_TOLERANCE * norms.clip(1e-300), asked)
        self.effort = REQUESTED_EFFORT if np.isfinite(asked).any() else DEFAULT_EFFORT
        self.spent = 0.0
        """The operations so far."""
        self.size = 64.0 * (len(program.paulis) + LEVELS * (len(strings) + len(observables)) + 1)
        self._varies = np.array([bool(terms) for terms in program.angles.terms], bool)
        self._cutoff = _FIRST_CUTOFF
        self._kept: _Fit | None = None
        self._exact_effort = self._shared_effort = 0.0  # with which each has been tried in vain
        self._calls = 0

    @property
    def work(self) -> float:  # type: ignore[override]
        """What one row costs while the last recording holds; before any, a lower bound."""
        return self._kept.recording.row_work(True) if self._kept else float(self.terms.seen.nnz)

    def estimate(
        self, rows: np.ndarray, weights: np.ndarray | None = None, *, errors: bool = True
    ) -> Estimate:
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
        """Estimate with this much work at most. If `strict`, meet the tolerance or raise."""
        count = self.count
        width = 2 * count + (0 if weights is None else len(self._program.parameters))
        table = np.zeros((len(rows), width))
        if len(rows):
            call = _Call(rows, weights, errors, strict, self.spent + effort)
            with progress("Pauli propagation"):
                self._fill(table, call)
            self._calls += 1
        values, found, gradients = np.split(table, [count, 2 * count], axis=1)
        return Estimate(values, found if errors else None, None if weights is None else gradients)

    def _fill(self, table: np.ndarray, call: _Call) -> None:
        waiting = np.arange(len(call.rows))
        points = np.exp(1j * self._program.angles.evaluate(call.rows))
        if (fit := self._kept) and (fit.recording.is_exact or fit.recording.region.holds(points)):
            waiting = self._serve(fit, table, call, points, waiting, fresh=False)
        while len(waiting):
            fit = self._fit_all(call, points[waiting])
            if len(waiting) == len(table):
                self._kept = fit
            left = self._serve(fit, table, call, points, waiting, fresh=True) if fit else waiting
            if len(left) == len(waiting):
                self._one_by_one(table, call, points, waiting)
                break
            waiting = left

    def _fit_all(self, call: _Call, points: np.ndarray) -> _Fit | None:
        """Record one graph for all rows, unless one for each is likely to be cheaper."""
        region, effort = self._region(call, points), call.deadline - self.spent
        exact_effort = min(_EXACT_EFFORT, effort / 4) if self.tolerance.all() else effort
        if exact_effort > 2 * self._exact_effort:
            recording = self._record(region, 0.0, exact_effort)[0]
            if recording:
                return _Fit(recording, 0.0)
            self._exact_effort = exact_effort
        if not self.tolerance.all():
            raise LimitError(
                "Pauli propagation without a cut-off would pass the limit on time or memory. "
                "Allow a tolerance above 0."
            )
        if len(points) == 1 or region.spread[self._varies].mean() < _SCATTERED:
            return self._tighten(call, region, points, effort)
        before, cutoff = self.spent, self._cutoff
        single = self._tighten(call, self._region(call, points[:1]), points[:1], effort / 4)
        apart = len(points) * (self.spent - before)
        self._cutoff, effort = cutoff, call.deadline - self.spent
        if apart > effort:
            return self._tighten(call, region, points, effort)
        if single.excess > 1 or apart / 2 < 2 * self._shared_effort:
            return None
        try:
            return self._tighten(call._replace(strict=True), region, points, apart / 2)
        except LimitError:
            self._cutoff, self._shared_effort = cutoff, apart / 2
            return None

    def _one_by_one(
        self, table: np.ndarray, call: _Call, points: np.ndarray, waiting: np.ndarray
    ) -> None:
        for done, row in enumerate(waiting[:, None]):
            effort = max((call.deadline - self.spent) / (len(waiting) - done), _EXACT_EFFORT)
            fit = self._tighten(call, self._region(call, points[row]), points[row], effort)
            self._serve(fit, table, call, points, row, fresh=True)

    def _region(self, call: _Call, points: np.ndarray) -> Region:
        lasting = call.weights is not None or self._calls > 0 or len(points) > 1
        return Region.around(points, JITTER * self._varies * lasting)

    def _record(
        self, region: Region, cutoff: float, effort: float
    ) -> tuple[Recording | None, float]:
        cutoffs = np.zeros(len(self.terms))
        if cutoff and len(cutoffs):
            stakes = abs(self._coefficients).multiply(1 / self.tolerance[:, None]).max(axis=0)
            cutoffs = cutoff * stakes.max() / stakes.toarray().ravel().clip(1e-100 * stakes.max())
        recording, work = record(self.terms, region, cutoffs, effort)
        self.spent += work
        return recording, work

    def _tighten(self, call: _Call, region: Region, points: np.ndarray, effort: float) -> _Fit:
        """Lower the cut-off until the errors meet the tolerance, or the effort is used up."""
        deadline, cutoff, best = self.spent + effort, self._cutoff, None
        checked = points[:: -(-len(points) // _CHECKED_ROWS)]
        replays = -(-len(points) // LANES) * LANES * (1 + LEVELS * call.errors / 3)
        last: tuple[float, float] | None = None
        while True:
            room = deadline - self.spent
            recording, work = self._record(region, cutoff, room if best else room / 2)
            if recording is None:
                if best or cutoff > 1 or call.strict:
                    break
                cutoff *= 8
                continue
            excess = (self._errors(recording, checked)[1] / self.tolerance).max(initial=0)
            best, self._cutoff = _Fit(recording, excess), cutoff * (2 if excess < 0.2 else 1)
            self._cutoff = min(self._cutoff, _FIRST_CUTOFF)
            work += replays * recording.row_work(call.weights is not None)
            # The work grows as a power of the cut-off, which the last two rounds show.
            power = max(math.log(work / last[1]) / math.log(last[0] / cutoff), 1) if last else 2
            step = min(max(1.3 * excess**0.75, 1.5), 4)
            step = min(step, (0.8 * max(deadline - self.spent, 0) / max(work, 1)) ** (1 / power))
            if excess <= 1 or step < 1.25 or cutoff < _LEAST_CUTOFF:
                break
            last, cutoff = (cutoff, work), cutoff / step
        if best is None or (call.strict and best.excess > 1):
            raise LimitError("Pauli propagation would pass the limit on time or memory.")
        return best

    def _strays(self, recording: Recording, points: np.ndarray) -> np.ndarray:
        """How many angles' worth each row lies outside the region, by term: (rows, terms)."""
        return (self.terms.seen @ recording.region.overshoot(points).T).T

    def _errors(self, recording: Recording, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The terms' values, and the observables' errors."""
        levels, strain = recording.levels(points), 1 + self._strays(recording, points) / JITTER
        return levels[:, 0], self._truncation(levels, recording.dropped, strain)

    def _serve(
        self,
        fit: _Fit,
        table: np.ndarray,
        call: _Call,
        points: np.ndarray,
        waiting: np.ndarray,
        *,
        fresh: bool,
    ) -> np.ndarray:
        """Fill in the rows that a recording is good for, and return the others."""
        recording, count, rows = fit.recording, self.count, waiting
        if not recording.is_exact and recording.region.overshoot(points[rows]).any():
            # One angle in each light cone may be anywhere, as in the parameter-shift rule.
            allowed = 1 + 0.1 * (self.terms.seen @ recording.region.spread)
            rows = rows[(self._strays(recording, points[rows]) <= allowed).all(axis=1)]
        cost = recording.row_work(call.weights is not None)
        require_work(len(rows) * cost, "Pauli propagation")
        if call.strict and self.spent + len(rows) * cost > call.deadline:
            raise LimitError("Pauli propagation would pass the limit on time.")
        self.spent += len(rows) * cost

        def work(start: int, stop: int) -> np.ndarray:
            return self._evaluate(recording, call, points, rows[start:stop], table.shape[1])

        with thread_limit(recording.threads):
            table[rows] = map_samples(
                work, len(rows), size=self.size, cost=cost, what="Pauli propagation"
            )
        if call.errors and not fresh:
            good = table[rows, count : 2 * count] <= self.tolerance * max(fit.excess * 1.5, 1)
            rows = rows[good.all(axis=1)]
        return np.setdiff1d(waiting, rows, assume_unique=True)

    def _evaluate(
        self, recording: Recording, call: _Call, points: np.ndarray, rows: np.ndarray, width: int
    ) -> np.ndarray:
        count, points = self.count, points[rows]
        table, by_term = np.zeros((len(rows), width)), None
        if call.errors and not recording.is_exact:
            by_term, table[:, count : 2 * count] = self._errors(recording, points)
        if call.weights is not None:
            seeds = (self._coefficients.T @ call.weights[rows].T).T
            by_term, by_angle = recording.values(points, seeds)
            table[:, 2 * count :] = self._program.angles.pull_back(call.rows[rows], by_angle.copy())
        elif by_term is None:
            by_term, _ = recording.values(points)
        table[:, :count] = (self._coefficients @ by_term.T).T + self._constants
        return table


class _Call(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray | None
    errors: bool
    strict: bool
    deadline: float  # for `spent`


def _distinct_terms(
    program: Program, observables: Sequence[Operator]
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """The pulled-back strings, their coefficients (observables, strings), and the constants."""
    places: dict[tuple[int, int], int] = {}
    constants, entries = np.zeros(len(observables)), []
    for owner, observable in enumerate(observables):
        for (x, z, phase), coefficient in program.pull_back(as_paulis(observable)):
            signed = -coefficient if phase & 2 else coefficient
            if x | z:
                entries.append((owner, places.setdefault((x, z), len(places)), signed))
            else:
                constants[owner] += signed
    owners, terms, signed = np.array(entries).reshape(-1, 3).T
    shape = len(observables), len(places)
    coefficients = sparse.csr_array((signed, (owners.astype(int), terms.astype(int))), shape=shape)
    return packed(program, [(x, z, 0) for x, z in places]), coefficients, constants
