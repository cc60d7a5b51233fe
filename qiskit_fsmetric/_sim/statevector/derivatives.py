"""The metric of one statevector, from its derivative states, and the reverse pass through it.

The derivative by parameter p is −i·D_p, with D_p = Σ_k ½·(∂φ_k/∂θ_p)·U_{>k}·P_k·ψ_k. Rotations are
sorted into levels that commute, so all of a level's terms are added at its end, from one ψ. The
metric is the real Gram matrix of the D_p, once ψ is projected out. It does not change under later
rotations, so each block of parameters stops at the last level that it appears in.
"""

import operator
from collections.abc import Sequence
from functools import cache, cached_property, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._ir import Program
from ..._util.jit import kernel
from ..._util.threads import fixed_parts, map_chunks
from .half_angles import HalfAngles, half_angles
from .operators import add_paulis, make_terms, pauli_overlaps
from .rotations import evolve, unwind
from .schedule import Schedule, commuting_levels
from .space import Space

_IDENTITY = np.zeros(3, np.int64)


class _Visit(NamedTuple):
    """Terms that are added to a group's states at one level, and the way to its next stop."""

    level: int
    entries: np.ndarray
    terms: np.ndarray
    onward: Schedule | None


class _Group(NamedTuple):
    """The derivative states of a block that start at the same level."""

    slots: slice
    visits: list[_Visit]


class _Block(NamedTuple):
    positions: np.ndarray
    """Where each derivative state's parameter stands in the result."""
    groups: list[_Group]
    last_level: int
    along_state: np.ndarray
    """Terms that pair each derivative state with ψ."""


class DerivativeStates:
    """Blocks of the metric, from the rotations of a program at the given positions."""

    def __init__(
        self, program: Program, rotations: Sequence[int], blocks: Sequence[dict[int, int]]
    ) -> None:
        """Each block maps a parameter's column to its position in the result."""
        self._space = Space([program.paulis[k] for k in rotations], "The metric")
        levels = commuting_levels(self._space.paulis)
        order = np.argsort(levels, kind="stable")
        rotations = np.array(rotations, np.int64)[order].tolist()
        self._space.reorder(order)
        self._angles = program.angles.select(rotations)

        block_of = {column: b for b, block in enumerate(blocks) for column in block}
        entries = [
            (k, column)
            for k in range(len(rotations))
            for column in self._angles.columns(k)
            if column in block_of
        ]
        self._rotations, self._columns = np.array(entries, np.int64).reshape(-1, 2).T
        stops, entry_levels = np.unique(levels[order][self._rotations], return_inverse=True)
        self._ends = np.searchsorted(levels[order], stops, side="right").tolist()
        self._plan = cache(lambda start, stop: Schedule(self._space.paulis, start, stop))
        self._legs = [self._plan(*ends) for ends in pairwise([0, *self._ends])]
        by_block: dict[int, list[int]] = {}
        for entry, (_, column) in enumerate(entries):
            by_block.setdefault(block_of[column], []).append(entry)
        self._blocks = [
            self._arrange(blocks[b], members, entry_levels.tolist())
            for b, members in by_block.items()
        ]

        widest = max((len(block.positions) for block in self._blocks), default=0)
        self.size = 16 * self._space.size * (widest + len(self._ends) + 1) + 32 * len(rotations)
        """Bytes of working memory per row; twice that for the reverse pass."""
        steps = len(rotations) + 2 * len(entries)
        for block in self._blocks:
            steps += len(block.positions) ** 2 // 2
            for slots, visits in block.groups:
                length = self._ends[block.last_level] - self._ends[visits[0].level]
                steps += (slots.stop - slots.start) * (length + 8)
        self.work = float(steps) * (self._space.size + 32)
        """Operations per row."""

    def _arrange(self, positions: dict[int, int], entries: list[int], levels: list[int]) -> _Block:
        slots: dict[int, tuple[int, int]] = {}
        visits: dict[int, dict[int, list[tuple[int, int]]]] = {}
        for entry, column in zip(entries, self._columns[entries].tolist(), strict=True):
            slot, first_level = slots.setdefault(column, (len(slots), levels[entry]))
            visits.setdefault(first_level, {}).setdefault(levels[entry], []).append((entry, slot))
        last_level = levels[entries[-1]]
        groups = []
        for first_level, by_level in visits.items():
            born = [slot for _, slot in by_level[first_level]]
            route = []
            for level, following in pairwise([*by_level, last_level]):
                members, targets = np.array(by_level[level]).T
                terms = make_terms(self._space.paulis[self._rotations[members]], targets, level)
                ends = self._ends[level], self._ends[following]
                onward = self._plan(*ends) if following > level else None
                route.append(_Visit(level, members, terms, onward))
            groups.append(_Group(slice(min(born), max(born) + 1), route))
        identities = np.broadcast_to(_IDENTITY, (len(slots), 3))
        along_state = make_terms(identities, np.arange(len(slots)), last_level)
        return _Block(np.array([positions[c] for c in slots]), groups, last_level, along_state)

    def fill(self, rows: np.ndarray, metrics: np.ndarray) -> None:
        """Write the blocks into `metrics`, (rows, W, W)."""
        angles, slopes, path = self._forward(rows)
        for block in self._blocks:
            derivatives, _ = self._derivatives(block, angles, slopes, path)
            gram = _gram(derivatives.view(float).transpose(1, 0, 2))
            _place_block(metrics, block.positions, gram)

    def backward(self, rows: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        """Return the gradient of Σ cotangent·metric over the blocks, by every parameter."""
        angles, slopes, path = self._forward(rows)
        by_path, by_angle = np.zeros_like(path), np.zeros_like(angles.cosines)
        by_slope = np.zeros((len(rows), slopes.shape[1]))
        for block in self._blocks:
            weights = cotangent[:, block.positions[:, None], block.positions]
            if not weights.any():
                continue
            derivatives, along = self._derivatives(block, angles, slopes, path)
            costates = np.empty_like(derivatives)
            np.matmul(
                weights + weights.transpose(0, 2, 1),
                derivatives.view(float).transpose(1, 0, 2),
                out=costates.view(float).transpose(1, 0, 2),
            )
            # The costates are orthogonal to ψ, so the overlaps `along` act as constants.
            add_paulis(by_path, costates, _transposed(block.along_state), -along)
            add_paulis(derivatives, path, block.along_state, along)
            for slots, visits in block.groups:
                for _, entries, terms, onward in reversed(visits):
                    if onward:
                        pair = _flat(derivatives[slots]), _flat(costates[slots])
                        unwind(*pair, onward, angles, by_angle)
                    add_paulis(by_path, costates, _transposed(terms), slopes[:, entries])
                    if entries is not visits[0].entries:
                        add_paulis(derivatives, path, terms, -slopes[:, entries])
                    if not self._angles.is_affine:
                        by_slope[:, entries] = pauli_overlaps(costates, path, terms)
        for level in reversed(range(len(path))):
            unwind(path[level], by_path[level], self._legs[level], angles, by_angle)
            if level:
                by_path[level - 1] += by_path[level]
        gradient = self._angles.pull_back(rows, by_angle)
        if not self._angles.is_affine:
            gradient += self._angles.pull_back_slopes(
                rows, self._rotations, self._columns, by_slope
            )
        return gradient / 2

    def without_own_entries(self, matrices: np.ndarray) -> np.ndarray:
        matrices = matrices.copy()
        for block in self._blocks:
            matrices[:, block.positions[:, None], block.positions] = 0
        return matrices

    def _forward(self, rows: np.ndarray) -> tuple[HalfAngles, np.ndarray, np.ndarray]:
        """Return the angles, half their slopes, and ψ at the end of each level."""
        angles = half_angles(self._angles.evaluate(rows))
        path = np.empty((len(self._legs), len(rows), self._space.size), np.complex128)
        for level, leg in enumerate(self._legs):
            path[level] = path[level - 1] if level else self._space.zero_states(1)
            evolve(path[level], leg, angles)
        slopes = self._constant_slopes
        if slopes is None:
            slopes = self._angles.slopes(rows, self._rotations, self._columns) / 2
        return angles, slopes, path

    @cached_property
    def _constant_slopes(self) -> np.ndarray | None:
        if not self._angles.is_affine:
            return None
        anywhere = np.zeros((1, self._angles.num_parameters))
        return self._angles.slopes(anywhere, self._rotations, self._columns) / 2

    def _derivatives(
        self, block: _Block, angles: HalfAngles, slopes: np.ndarray, path: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a block's D_p with ψ projected out, and the overlaps ⟨D_p|ψ⟩, which are real."""
        derivatives = np.zeros((len(block.positions), *path.shape[1:]), np.complex128)
        for slots, visits in block.groups:
            for _, entries, terms, onward in visits:
                add_paulis(derivatives, path, terms, slopes[:, entries])
                if onward:
                    evolve(_flat(derivatives[slots]), onward, angles)
        # Projecting the states, not their Gram matrix, keeps a null direction null to 1e-30.
        along = pauli_overlaps(derivatives, path, block.along_state)
        add_paulis(derivatives, path, block.along_state, -along)
        return derivatives, along


def _gram(vectors: np.ndarray) -> np.ndarray:
    """Return the products of (rows, vectors, length) with each other, on all threads."""
    _, count, length = vectors.shape
    # BLAS does about 16 multiply-adds in the time of one of our operations.
    parts = fixed_parts(vectors.size * count / 32, length // (8 * count))

    def of_slice(start: int, stop: int) -> np.ndarray:
        return vectors[..., start:stop] @ vectors[..., start:stop].mT

    return reduce(operator.iadd, map_chunks(of_slice, length, -(-length // parts)))


@kernel
def _place_block(matrices: np.ndarray, positions: np.ndarray, block: np.ndarray) -> None:
    for row in range(len(block)):
        for i in range(len(positions)):
            for j in range(len(positions)):
                matrices[row, positions[i], positions[j]] = block[row, i, j]


def _flat(states: np.ndarray) -> np.ndarray:
    return states.reshape(-1, states.shape[-1])


def _transposed(terms: np.ndarray) -> np.ndarray:
    return make_terms(terms[:, :3], terms[:, 4], terms[:, 3])
