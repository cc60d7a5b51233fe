"""The order in which blocks are applied, so that few wires are held at a time.

A wire enters the state with its first block. After its last, it leaves again if only one of its
Paulis is wanted: the identity, for a wire that is traced out. The cost is set by the most wires
held at once, which in a shallow circuit is far below the width of the light cone.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..._ir import set_bits
from ..._util.limits import require_memory
from ...errors import LimitError

MAX_HELD_WIRES = 12

Wanted = Mapping[int, int | None]
"""For each wire that is read, its one Pauli (1 to 3), or None for all four."""


class Step(NamedTuple):
    """One block. Its output has the pair in the lowest two digits, and the other wires above."""

    block: int
    rest: int
    """The bits of the input's index that belong to the other wires."""
    fixed: int
    """The digits of the wires that leave."""
    first: int
    """The stride of the pair's first wire in the input; 0 if it enters here."""
    second: int
    size: int
    """Of the output."""


class Sweep(NamedTuple):
    steps: list[Step]
    strides: dict[int, int]
    """Of the wires in the last output."""

    @property
    def work(self) -> int:
        return sum(2 * step.size + 256 for step in self.steps)

    @property
    def largest(self) -> int:
        return max((step.size for step in self.steps), default=1)

    def place(self, letters: Mapping[int, int]) -> int:
        """The place in the last output of a string on the wanted wires."""
        return sum(letter * self.strides.get(wire, 0) for wire, letter in letters.items())


def too_wide(what: str) -> LimitError:
    return LimitError(
        f"{what} is too wide for a density matrix, which holds {MAX_HELD_WIRES} qubits at a time."
    )


class Cones:
    """What each block depends on, as bit masks of blocks and of wires."""

    def __init__(self, pairs: Sequence[tuple[int, int]]) -> None:
        require_memory(len(pairs) ** 2 / 8, f"Planning {len(pairs):,} two-qubit blocks")
        self._pairs = pairs
        self._blocks: list[int] = []
        self._wires: list[int] = []
        self._last: dict[int, int] = {}
        for block, pair in enumerate(pairs):
            blocks, wires = 1 << block, 1 << pair[0] | 1 << pair[1]
            for earlier in (self._last[wire] for wire in pair if wire in self._last):
                blocks, wires = blocks | self._blocks[earlier], wires | self._wires[earlier]
            self._blocks.append(blocks)
            self._wires.append(wires)
            self._last.update(dict.fromkeys(pair, block))

    def of(self, wires: Iterable[int]) -> int:
        """The blocks that can affect these wires."""
        cone = 0
        for wire in wires:
            cone |= self._blocks[self._last[wire]]
        return cone

    def sweep(self, wanted: Wanted) -> Sweep | None:
        """Plan the light cone of these wires, or return None if it holds too many at a time."""
        blocks = list(set_bits(self.of(wanted)))
        if not blocks:
            return Sweep([], {})
        # A sweep from anywhere ends at an edge of the cone, which is the place to start from.
        order, edge = self._order(blocks, blocks[0])
        start = next(block for block in blocks if self._wires[block] >> edge & 1)
        sweeps = (self._steps(each, wanted) for each in (order, self._order(blocks, start)[0]))
        return min(filter(None, sweeps), key=lambda sweep: sweep.work, default=None)

    def _order(self, blocks: list[int], start: int) -> tuple[list[int], int]:
        """Take in as few neighbouring wires as possible, apply all that they allow, and repeat.

        Also returns one of the wires that came last.
        """
        order: list[int] = []
        wires, entered, new = self._wires, 0, self._wires[start]
        while True:
            entered |= new
            order += [block for block in blocks if not wires[block] & ~entered]
            blocks = [block for block in blocks if wires[block] & ~entered]
            if not blocks:
                return order, new.bit_length() - 1
            near = [block for block in blocks if wires[block] & entered] or blocks
            new = min((wires[block] & ~entered for block in near), key=int.bit_count)

    def _steps(self, order: list[int], wanted: Wanted) -> Sweep | None:
        last = {wire: block for block in order for wire in self._pairs[block]}
        steps: list[Step] = []
        strides: dict[int, int] = {}
        leaving: dict[int, int] = {}
        for block in order:
            pair = self._pairs[block]
            rest = [wire for wire in strides if wire not in pair and wire not in leaving]
            if len(rest) + 2 > MAX_HELD_WIRES:
                return None
            mask = sum(3 * strides[wire] for wire in rest)
            fixed = sum(letter * strides[wire] for wire, letter in leaving.items())
            first, second = (strides.get(wire, 0) for wire in pair)
            steps.append(Step(block, mask, fixed, first, second, 16 << 2 * len(rest)))
            strides = {wire: 1 << 2 * digit for digit, wire in enumerate((*pair, *rest))}
            finished = {wire: wanted.get(wire, 0) for wire in pair if last[wire] == block}
            leaving = {wire: letter for wire, letter in finished.items() if letter is not None}
        return Sweep(steps, strides)
