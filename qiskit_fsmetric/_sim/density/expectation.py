"""Noisy expectation values and their adjoint gradients, on the observables' light cones."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from ..._ir import Program
from ..._noise import Channel
from ..chunks import map_samples
from ..protocol import Expectations
from . import kernels
from .blocks import gather_blocks
from .sweep import Cones, Sweep, too_wide

_SPLIT_ABOVE = 20_000
"""Above this much work, a sweep for each light cone may be cheaper than one for them all."""


class _Term(NamedTuple):
    letters: dict[int, int]  # 1 to 3 for X, Y and Z, by wire
    coefficient: float
    observable: int


class DensityExpectations(Expectations):
    """Exact under the channels, readout error included."""

    def __init__(
        self, program: Program, channels: Sequence[Channel], observables: Sequence[SparsePauliOp]
    ) -> None:
        terms = [
            _Term(dict(zip(wires, map("IXYZ".index, label), strict=True)), coefficient.real, owner)
            for owner, observable in enumerate(observables)
            for label, wires, coefficient in observable.to_sparse_list()
            if coefficient.real
        ]
        self._constants = np.zeros(len(observables))
        for term in terms:
            self._constants[term.observable] += 0 if term.letters else term.coefficient
        terms = [term for term in terms if term.letters]
        read = sorted({wire for term in terms for wire in term.letters})
        pairs, self._factors, self._angles = gather_blocks(program, channels, read)
        groups = _group_by_cone(Cones(pairs), terms) if terms else []

        self._steps = np.array([s for sweep, _ in groups for s in sweep.steps], np.int64)
        self._blocks = np.unique([s.block for sweep, _ in groups for s in sweep.steps])
        self._bounds = np.cumsum([(0, 0), *((len(s.steps), len(t)) for s, t in groups)], axis=0)
        self._terms = np.array(
            [(sweep.place(t.letters), t.observable) for sweep, own in groups for t in own], np.int64
        )
        self._coefficients = np.array([term.coefficient for _, own in groups for term in own])
        largest = max([kernels.PADDING, *(sweep.largest for sweep, _ in groups)])
        stored = (sum(max(s.size, kernels.PADDING) for s in sweep.steps) for sweep, _ in groups)
        self._room = kernels.PADDING + 2 * largest
        self._room_for_gradients = kernels.PADDING + max(stored, default=0)
        self._fixed_size = 3 * self._factors.constants.nbytes + 16 * len(program.parameters) + 64
        self._forward_work = sum(s.work for s, _ in groups) + 600.0 * len(self._factors.constants)
        self.work = 3.5 * self._forward_work + 1
        self.size = 8.0 * (self._room_for_gradients + self._room) + self._fixed_size

    def values(self, rows: np.ndarray) -> np.ndarray:
        size = 8 * self._room + self._fixed_size
        return self._evaluate(rows, None, size, self._forward_work)

    def values_and_gradients(
        self, rows: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        count = len(self._constants)
        weights = np.broadcast_to(1.0 if weights is None else weights, (len(rows), count))
        both = self._evaluate(rows, weights, self.size, self.work)
        return both[:, :count], both[:, count:]

    def _evaluate(
        self, rows: np.ndarray, weights: np.ndarray | None, size: float, cost: float
    ) -> np.ndarray:
        def work(start: int, stop: int) -> np.ndarray:
            angles = self._angles.evaluate(rows[start:stop])
            values = np.tile(self._constants, (stop - start, 1))
            by_angle = np.zeros_like(angles[: 0 if weights is None else None])
            if len(self._terms):
                kernels.measure(
                    self._factors,
                    self._blocks,
                    self._steps,
                    self._bounds,
                    self._terms,
                    self._coefficients,
                    self._room if weights is None else self._room_for_gradients,
                    angles,
                    values if weights is None else np.array(weights[start:stop], float, order="C"),
                    values,
                    by_angle,
                )
            if weights is None:
                return values
            return np.hstack([values, self._angles.pull_back(rows[start:stop], by_angle)])

        what, shared = "A noisy expectation value", kernels.chunk_bytes(size)
        return map_samples(work, len(rows), size=size, cost=cost, what=what, chunk_bytes=shared)


def _group_by_cone(cones: Cones, terms: list[_Term]) -> list[tuple[Sweep, list[_Term]]]:
    """Return one sweep for all the terms, or one for each light cone if that is cheaper."""
    together = _sweep(cones, terms)
    if together and together.work <= _SPLIT_ABOVE:
        return [(together, terms)]
    by_cone = defaultdict(list)
    for term in terms:
        by_cone[cones.of(term.letters)].append(term)
    groups, work, waiting = [], 0.0, list(by_cone.values())
    while waiting:
        members = waiting.pop()
        sweep = _sweep(cones, members)
        if sweep:
            groups.append((sweep, members))
            work += sweep.work
        elif len(members) > 1 and not together:
            waiting += [[term] for term in members]
        else:
            work = np.inf
        if work >= (together.work if together else np.inf):
            if together is None:
                raise too_wide("The observable's light cone")
            return [(together, terms)]
    return groups


def _sweep(cones: Cones, terms: list[_Term]) -> Sweep | None:
    letters = defaultdict(list)
    for term in terms:
        for wire, letter in term.letters.items():
            letters[wire].append(letter)
    same = {wire: own.count(own[0]) == len(terms) for wire, own in letters.items()}
    return cones.sweep({wire: own[0] if same[wire] else None for wire, own in letters.items()})
