"""Searches for the cut-off at which observables meet their tolerances."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._ir import Operator, Program, as_paulis
from ..._util.limits import affordable
from ...errors import LimitError
from ..protocol import Tolerances
from .recording import Recording, record
from .region import JITTER, Region
from .steps import Steps, packed
from .terms import Terms
from .truncation import TruncationErrors

RELATIVE_TOLERANCE = 1e-3
"""The default tolerance, as a share of the sum of an observable's absolute coefficients."""

_FIRST_CUTOFF, _LEAST_CUTOFF = 1 / 64, 1e-15
_SHORT_TRY = 5e7
_CHECKED_ROWS = 16


class Fit(NamedTuple):
    """A recording, and how it did on the rows that it was made for."""

    recording: Recording
    excess: float
    """The largest error, as a multiple of its tolerance."""
    work: float = 0.0
    """What the recording took."""


class Recorder:
    """Records the terms of some observables, and counts the work.

    A cut-off is that of the term with the most at stake; the others get larger ones.
    """

    def __init__(
        self, program: Program, steps: Steps, observables: Sequence[Operator], tolerance: Tolerances
    ) -> None:
        strings, self.coefficients, self.constants = _distinct_terms(program, observables)
        self.terms = Terms(steps, len(program.paulis), strings)
        self._truncation = TruncationErrors(self.coefficients)
        asked = np.broadcast_to(np.array(tolerance, float), len(observables))  # None becomes NaN.
        default = RELATIVE_TOLERANCE * self._truncation.norms.clip(1e-300)
        self.tolerance = np.where(np.isnan(asked), default, asked)
        self.has_tolerance = bool(np.isfinite(asked).any())
        self.cutoff = _FIRST_CUTOFF
        """Where the next search starts."""
        self.spent = 0.0
        """The operations so far."""

    @property
    def short_try(self) -> float:
        """Enough work for a small recording."""
        return min(_SHORT_TRY + 1.25 * self.terms.least_work, affordable(1))

    def record(self, region: Region, cutoff: float, effort: float) -> Recording | None:
        cutoffs = np.zeros(len(self.terms))
        if cutoff and len(cutoffs):
            shares = abs(self.coefficients).multiply(1 / self.tolerance[:, None])
            stakes = shares.max(axis=0).toarray().ravel().clip(1e-300)
            cutoffs = cutoff / (stakes / stakes.max()).clip(1e-30)
        recording, work = record(self.terms, region, cutoffs, effort)
        self.spent += work
        return recording

    def tighten(self, region: Region, points: np.ndarray, effort: float, strict: bool) -> Fit:
        """Lower the cut-off until the errors at `points` are small enough, or the effort is spent.

        Unless `strict`, a recording that misses the tolerance will do.
        """
        deadline, cutoff, best = self.spent + effort, self.cutoff, None
        checked = points[:: -(-len(points) // _CHECKED_ROWS)]
        last: tuple[float, float] | None = None
        while True:
            before, room = self.spent, deadline - self.spent
            if best is None and not strict:
                room = max(room / 2, self.short_try)  # Keep some for a coarser try.
            recording = self.record(region, cutoff, room)
            if recording is None:
                if best or strict or cutoff > 1:
                    break
                cutoff *= 8
                continue
            excess = (self.errors(recording, checked)[1] / self.tolerance).max(initial=0)
            best = Fit(recording, excess, self.spent - before)
            self.cutoff = min(cutoff * (2 if excess < 0.2 else 1), _FIRST_CUTOFF)
            # The work, with the replay to come, grows as a power of the cut-off.
            work = 1 + self.spent - before + len(points) * recording.row_work(gradient=True)
            power = max(math.log(work / last[1]) / math.log(last[0] / cutoff), 1) if last else 2
            fitting = (0.7 * max(deadline - self.spent, 0) / work) ** (1 / power)
            step = min(max(1.3 * excess**0.75, 1.5), 4, fitting)
            if excess <= 1 or step < 1.25 or cutoff < _LEAST_CUTOFF:
                break
            last, cutoff = (cutoff, work), cutoff / step
        if best is None or (strict and best.excess > 1):
            raise LimitError("Pauli propagation would pass the limit on time or memory.")
        return best

    def strays(self, recording: Recording, points: np.ndarray) -> np.ndarray:
        """How many angles' worth each row lies outside the region, by term: (rows, terms)."""
        return (self.terms.seen @ recording.region.overshoot(points).T).T

    def errors(self, recording: Recording, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms' values, and the observables' errors."""
        levels, strain = recording.levels(points), 1 + self.strays(recording, points) / JITTER
        return levels[:, 0], self._truncation(levels, recording.dropped, strain)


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
    owners, terms, values = np.array(entries).reshape(-1, 3).T
    shape = len(observables), len(places)
    coefficients = sparse.csr_array((values, (owners.astype(int), terms.astype(int))), shape=shape)
    return packed(program, [(x, z, 0) for x, z in places]), coefficients, constants
