"""Which circuits give a gradient, and how their values add up to it. Nothing here buys a job."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

from .._ir import AngleMap
from .._util.limits import require_memory
from .gate_angles import GateAngles
from .readout import Readouts, TermSum, resolvable, varies
from .shared_rules import SharedRule, cheapest_rule

# From the loss's derivatives by the values, (rows, observables), to those by the parameters.
Pullback = Callable[[np.ndarray], np.ndarray]


class _Pair(NamedTuple):
    """Two circuits, with `gates` moved up and down by `moves`.

    For each of the `readings` (gate, weight, sum), the sum's difference between the two, times
    the weight, adds to the derivative of the sum's observable by that gate's angle.
    """

    gates: Sequence[int]
    moves: np.ndarray
    readings: list[tuple[int, float, TermSum]]


@dataclass(frozen=True, eq=False)
class ShiftPlan:
    """The circuits of one gradient: the point itself, each pair's upward one, each downward one.

    Attributes:
        sums: What to estimate in every circuit. The whole observables come first.
    """

    angle_map: AngleMap
    moves: sparse.csr_array
    sums: list[TermSum]
    observables: int
    slopes: sparse.csr_array
    """From the differences (pairs × sums) to the derivatives (gates × observables)."""

    @property
    def circuits(self) -> int:
        """For one row and one measurement basis."""
        return 1 + 2 * self.moves.shape[0]

    def angles(self, rows: np.ndarray) -> np.ndarray:
        """Return the gate angles of every circuit, (rows × circuits, gates)."""
        angles = self.angle_map.evaluate(rows)
        require_memory(3 * angles.nbytes * self.circuits, "Parameter shift")
        moves = self.moves.toarray()
        shifted = angles[:, None] + np.vstack([np.zeros(angles.shape[1]), moves, -moves])
        return shifted.reshape(len(rows) * self.circuits, angles.shape[1])

    def assemble(self, rows: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, Pullback]:
        """Return the values and their pullback, from the sums (rows × circuits, sums)."""
        table = table.reshape(len(rows), self.circuits, len(self.sums))
        up, down = np.split(table[:, 1:], 2, axis=1)
        slopes = (self.slopes @ (up - down).reshape(len(rows), -1).T).T
        slopes = slopes.reshape(len(rows), self.moves.shape[1], self.observables)

        def pullback(cotangent: np.ndarray) -> np.ndarray:
            return self.angle_map.pull_back(rows, np.einsum("bgk,bk->bg", slopes, cotangent))

        return table[:, 0, : self.observables].copy(), pullback


class ShiftPlanner:
    """Plans gradients by ∂f/∂φ = (f(φ + π/2) − f(φ − π/2)) / 2 (arXiv:1811.11184).

    Gates that no Pauli term sees together are shifted in one circuit, and each one's derivative
    is read from the terms that see it. Recorded jobs are found by their angles and observables, so
    any change to these choices needs a new `Run.shift_rule`.

    Args:
        shots: For each circuit, or None where values are not sampled.
        together: False shifts every gate by itself.
        verbatim: Also send the observables as they are, as shift rule 1 does.

    Attributes:
        readouts: The observables to send, and how their values give a plan's sums.
    """

    def __init__(
        self,
        gates: GateAngles,
        observables: Sequence[SparsePauliOp],
        shots: int | None,
        *,
        together: bool = True,
        verbatim: bool = False,
    ) -> None:
        self._gates, self._shots = gates, shots
        self._together = together and not verbatim
        if not verbatim:
            observables = [resolvable(observable, shots) for observable in observables]
        self._wholes = [TermSum(k, tuple(range(len(each)))) for k, each in enumerate(observables)]
        self._partial: dict[int, list[TermSum]] = {}
        if self._together:
            self._read_light_cones(observables)
        else:
            self._live = gates.reaching(observables)
        sums = [*self._wholes, *(own for each in self._partial.values() for own in each)]
        self.readouts = Readouts(observables, sums, None if verbatim else shots, not verbatim)

    def at(self, shots: int, copies: int = 1) -> ShiftPlanner:
        """Return the planner for so many shots on so many copies. It sends the same observables."""
        other = copy.copy(self)
        other._shots, other.readouts = self._shots and shots * copies, self.readouts.at(shots)
        return other

    def plan(self, columns: Iterable[int], *, shared_rules: bool = True) -> ShiftPlan:
        """Return the plan with the fewest circuits for the derivatives by these parameters.

        Without `shared_rules` only single gates are shifted: more circuits, and less noise.
        """
        columns = set(columns)
        gates = self._gates.depending_on(columns, self._live)
        if not self._together:
            return self._planned([self._shift([gate]) for gate in gates])
        shared = self._shared_parameters(columns, gates) if shared_rules else []
        # Shifted gate by gate, a parameter needs as many pairs as one term sees of its gates.
        sure = [pairs for pairs in shared if len(pairs) < self._seen[pairs[0].gates].sum(0).max()]
        options = []
        for chosen in ([], sure, shared) if shared else ([],):
            moved = {gate for pairs in chosen for gate in pairs[0].gates}
            groups = self._groups([gate for gate in gates if gate not in moved])
            options.append([*map(self._shift, groups), *(p for pairs in chosen for p in pairs)])
        return self._planned(min(options, key=len))

    def _read_light_cones(self, observables: Sequence[SparsePauliOp]) -> None:
        self._seen = self._gates.seen_by(observables)
        self._live = np.flatnonzero(self._seen.any(axis=1)).tolist()
        self._masks = [int.from_bytes(row.tobytes()) for row in np.packbits(self._seen, axis=1)]
        self._sizes = sparse.block_diag([[np.abs(o.coeffs) * varies(o)] for o in observables])
        distinct = {self._masks[gate] for gate in self._live}
        sociable = {mask for mask in distinct if any(not mask & other for other in distinct)}
        ends = np.cumsum([len(observable) for observable in observables])[:-1]
        for gate in (gate for gate in self._live if self._masks[gate] in sociable):
            seen = map(np.flatnonzero, np.split(self._seen[gate], ends))
            own = (TermSum(k, tuple(terms.tolist())) for k, terms in enumerate(seen))
            self._partial[gate] = [each for each in own if each.terms]

    def _groups(self, gates: list[int]) -> list[list[int]]:
        """Colour the gates first-fit: along the observable, or those that most terms see first."""
        masks = self._masks
        orders = (lambda gate: -masks[gate].bit_length(), lambda gate: -masks[gate].bit_count())
        return min((_first_fit(sorted(gates, key=order), masks) for order in orders), key=len)

    def _shift(self, gates: list[int]) -> _Pair:
        own = self._partial if len(gates) > 1 else {gates[0]: self._wholes}
        readings = [(gate, 0.5, each) for gate in gates for each in own[gate]]
        return _Pair(gates, np.full(len(gates), np.pi / 2), readings)

    def _shared_parameters(self, columns: set[int], gates: list[int]) -> list[list[_Pair]]:
        """Return the pairs of each parameter whose gates can all move at once."""
        angles, holders = self._gates.angles, defaultdict(list)
        for gate in gates:
            for column in columns.intersection(angles.columns(gate)):
                holders[column].append(gate)
        shared = []
        for column, own in sorted(holders.items()):
            terms = [angles.terms[gate] for gate in own]
            if len(own) > 1 and all(len(each) == 1 and each[0][0] == column for each in terms):
                slopes = np.array([each[0][1] for each in terms])
                rule = cheapest_rule(slopes, self._seen[own], self._sizes.toarray(), self._shots)
                if rule is not None:
                    shared.append(self._move_together(own, slopes, rule))
        return shared

    def _move_together(self, gates: list[int], slopes: np.ndarray, rule: SharedRule) -> list[_Pair]:
        # The first gate stands for all: the chain rule multiplies its slope back in.
        return [
            _Pair(gates, step * slopes, [(gates[0], weight / slopes[0], s) for s in self._wholes])
            for step, weight in zip(*rule, strict=True)
        ]

    def _planned(self, pairs: list[_Pair]) -> ShiftPlan:
        read = (own for pair in pairs for _, _, own in pair.readings)
        place = {own: index for index, own in enumerate(dict.fromkeys([*self._wholes, *read]))}
        gates, count = self._gates.count, len(self._wholes)
        moves, slopes = [], []
        for row, pair in enumerate(pairs):
            moves += [(row, gate, move) for gate, move in zip(pair.gates, pair.moves, strict=True)]
            slopes += [
                (gate * count + own.observable, row * len(place) + place[own], weight)
                for gate, weight, own in pair.readings
            ]
        return ShiftPlan(
            self._gates.angles,
            _matrix(moves, (len(pairs), gates)),
            list(place),
            count,
            _matrix(slopes, (gates * count, len(pairs) * len(place))),
        )


def _first_fit(gates: list[int], masks: list[int]) -> list[list[int]]:
    groups: list[list[int]] = []
    taken: list[int] = []
    for gate in gates:
        free = next((k for k, mask in enumerate(taken) if not mask & masks[gate]), len(taken))
        if free == len(taken):
            groups.append([])
            taken.append(0)
        groups[free].append(gate)
        taken[free] |= masks[gate]
    return groups


def _matrix(entries: list[tuple[int, int, float]], shape: tuple[int, int]) -> sparse.csr_array:
    rows, columns, values = np.array(entries, float).reshape(-1, 3).T
    return sparse.csr_array((values, (rows.astype(int), columns.astype(int))), shape=shape)
