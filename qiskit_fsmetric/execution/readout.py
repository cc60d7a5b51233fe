"""Which observables to send to an estimator, so as to get sums of Pauli terms back."""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from qiskit.primitives import ObservablesArray
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

from .._billing import count_bases
from ..errors import InputError

SMALLEST_SENT = 2e-8
"""Qiskit drops the terms of a PUB whose coefficients are below half of this."""
MIN_SHOTS = 64
"""IBM's twirling rounds a circuit up to this many."""
MAX_DIVISION = 4
"""A light basis keeps this fraction of its shots, since weights only bound the noise."""
WORTHWHILE_VARIANCE = 0.8


class TermSum(NamedTuple):
    """Some terms, by position, of the observable with this index."""

    observable: int
    terms: tuple[int, ...]


class Batch(NamedTuple):
    """Sent observables that share a PUB, in which each row of angles stands `repeats` times."""

    observables: tuple[int, ...]
    repeats: int


class Readout(NamedTuple):
    """Batches to estimate, and the (sums, their observables in turn) matrix that adds them up.

    Each circuit gets the usual shots divided by `division`.
    """

    batches: list[Batch]
    matrix: sparse.csr_array
    division: int

    def sums(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        """Return (rows, sums), from each batch's values with the repeats averaged."""
        return (self.matrix @ np.hstack(tables).T).T

    def errors(self, variances: Sequence[np.ndarray]) -> np.ndarray:
        """Return the standard errors of `sums`, from the variances of those values."""
        return np.sqrt(self.matrix.power(2) @ np.hstack(variances).T).T


class Readouts:
    """Splits sums of terms into the pieces that are sent, each of them once.

    Attributes:
        sent: Every observable that a Readout refers to.
    """

    def __init__(
        self,
        observables: Sequence[SparsePauliOp],
        sums: Sequence[TermSum],
        shots: int | None,
        rescale: bool,
    ) -> None:
        """`shots` is None unless values are sampled; `rescale` saves the smallest terms."""
        self._observables, self._rescale = observables, rescale
        self.sent: list[SparsePauliOp] = []
        self._places: dict[TermSum, int] = {}
        repeats = {1: [np.ones(len(observable), int) for observable in observables]}
        # The pieces for every number of shots are placed together, since a run may change it.
        for division in range(2, MAX_DIVISION + 1) if shots else ():
            if weighted := repeats_by_weight(observables, division):
                repeats[division] = weighted
        self._shots, self._worthwhile = shots, set(repeats)
        self._pieces = {
            (division, own): list(self._split(own, repeats[division][own.observable]))
            for division in repeats
            for own in dict.fromkeys(sums)
        }

    @property
    def divisions(self) -> list[int]:
        """1, for equal shots in every basis; and another if shots by weight are better."""
        return sorted({1, min(MAX_DIVISION, (self._shots or 0) // MIN_SHOTS)} & self._worthwhile)

    def at(self, shots: int) -> "Readouts":
        """Return the same pieces for another number of shots."""
        other = copy.copy(self)
        other._shots = self._shots and shots
        return other

    def of(self, sums: Sequence[TermSum], division: int = 1) -> Readout:
        """Return the way to estimate some of the sums."""
        pieces = [(row, *p) for row, own in enumerate(sums) for p in self._pieces[division, own]]
        used = sorted({(repeats, place) for _, repeats, place, _ in pieces})
        column = {key: index for index, key in enumerate(used)}
        entries = [(scale, row, column[repeats, place]) for row, repeats, place, scale in pieces]
        scales, rows, columns = zip(*entries, strict=True)
        batches = [
            Batch(tuple(place for own, place in used if own == repeats), repeats)
            for repeats in dict(used)
        ]
        matrix = sparse.csr_array((scales, (rows, columns)), shape=(len(sums), len(used)))
        return Readout(batches, matrix, division)

    def _split(self, whole: TermSum, repeats: np.ndarray) -> Iterator[tuple[int, int, float]]:
        """Yield the repeats, the place in `sent` and the scale of each piece."""
        observable, terms = self._observables[whole.observable], np.array(whole.terms)
        sizes = np.abs(observable.coeffs)
        for count in np.unique(repeats[terms]).tolist():
            left = terms[repeats[terms] == count]
            while len(left):
                largest, scale = sizes[left].max(), 1.0
                rescales = self._rescale and largest > 0
                if rescales and largest < SMALLEST_SENT:
                    scale = 2.0 ** np.floor(np.log2(largest))
                taken = sizes[left] >= SMALLEST_SENT * scale * rescales
                piece = TermSum(whole.observable, tuple(left[taken].tolist()))
                if piece not in self._places:
                    self._places[piece] = len(self.sent)
                    self.sent.append(observable[left[taken]] / scale)
                yield count, self._places[piece], scale
                left = left[~taken]


def resolvable(observable: SparsePauliOp, shots: int | None) -> SparsePauliOp:
    """Drop the tiny terms that no shots, or else no rounding, could show: they may cost a basis."""
    sizes = np.abs(observable.coeffs)
    largest = sizes[varies(observable)].max(initial=0)
    kept = sizes > min(SMALLEST_SENT / 2, largest * (1e-8 if shots else 1e-16))
    return observable[kept] if kept.any() else observable


def as_sent(observables: Sequence[SparsePauliOp]) -> tuple[ObservablesArray, int]:
    """Return the observables of a PUB, which end with these, and the bases that measure them.

    Estimators sort each observable's terms by wire and group them greedily, so that on many layouts
    even an Ising chain takes three bases. Where that saves one, a better grouping goes first, as
    one further observable for each basis.
    """
    plain = _with_bases(observables)
    if plain[1] <= 2:
        return plain
    groups = all_terms(observables).paulis.group_qubit_wise_commuting()
    if len(groups) >= plain[1]:
        return plain
    guided = _with_bases([*map(SparsePauliOp, groups), *observables])
    return guided if guided[1] < plain[1] else plain


def _with_bases(observables: Sequence[SparsePauliOp]) -> tuple[ObservablesArray, int]:
    try:
        array = ObservablesArray(list(observables))
    except ValueError as error:
        raise InputError(f"An estimator cannot take this observable: {error}") from error
    as_seen = map(SparsePauliOp.from_sparse_observable, array.sparse_observables_array())
    return array, count_bases(list(as_seen))


def all_terms(observables: Sequence[SparsePauliOp]) -> SparsePauliOp:
    """One observable with the terms of all. Their squared weights add, so that none cancel."""
    both = SparsePauliOp.sum(list(observables))
    squares = SparsePauliOp(both.paulis, np.abs(both.coeffs) ** 2).simplify(atol=0, rtol=0)
    return SparsePauliOp(squares.paulis, np.sqrt(squares.coeffs.real))


def varies(observable: SparsePauliOp) -> np.ndarray:
    """For each term, whether it is other than the identity."""
    return (observable.paulis.x | observable.paulis.z).any(axis=1)


def repeats_by_weight(
    observables: Sequence[SparsePauliOp], division: int
) -> list[np.ndarray] | None:
    """Return how often to run each term's basis at 1/`division` of the shots, or None if alike.

    The variance Σ W²/shots, where W² sums a basis's squared coefficients, is least with shots in
    proportion to W. The total is that of equal shots, and no observable's variance may rise.
    """
    labels = [observable.paulis.to_labels() for observable in observables]
    distinct = SparsePauliOp(list(dict.fromkeys(label for own in labels for label in own)))
    groups = distinct.paulis.group_qubit_wise_commuting()
    basis_of = {label: basis for basis, group in enumerate(groups) for label in group.to_labels()}
    bases = [np.array([basis_of[label] for label in own]) for own in labels]
    shares = np.zeros((len(observables), len(groups)))
    for share, observable, basis in zip(shares, observables, bases, strict=True):
        squares = np.abs(observable.coeffs) ** 2 * varies(observable)
        np.add.at(share, basis, squares / (squares.sum() or 1))
    weights, repeats = shares.sum(axis=0), np.ones(len(groups), int)
    for _ in range((division - 1) * len(groups)):
        repeats[np.argmax(weights / repeats / (repeats + 1))] += 1
    variances = shares @ (division / repeats)
    if variances.max() > 1 + 1e-9 or variances.sum() >= WORTHWHILE_VARIANCE * weights.sum():
        return None
    return [repeats[basis] for basis in bases]
