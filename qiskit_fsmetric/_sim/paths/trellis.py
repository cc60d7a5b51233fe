"""The exact sum over all Pauli paths, for circuits that are long in one direction only.

A path is two bits for each rotation: whether it anticommutes there, and whether it branches. These
are linear in the branches, so the paths that end on |0⟩ are a coset of a binary code, and their
weights are a product over the rotations. Such a sum is a forward-backward pass on the code's
minimal trellis. Taking the rotations qubit by qubit, its width grows with the depth and not with
the number of qubits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._ir import Bits, as_probes, pack, support

# By a rotation's two bits. A string that commutes with it cannot branch.
_WEIGHTS = np.array([1.0, 0.5, 0.0, 0.5])
_OPERATIONS_PER_STATE = 60  # in rotations of one amplitude, measured


class _Section(NamedTuple):
    """The generators that are open at one rotation. Each is one bit of the state's index."""

    codes: list[int]  # the two bits of each at this rotation
    opened: int  # how many begin here; they are the highest bits
    closed: list[int]  # those that end here, in descending order


class Trellis:
    """The paths through `rotations`, which are in the circuit's order and summed in `order`."""

    def __init__(self, rotations: Sequence[Bits], terms: Sequence[Bits], order: np.ndarray) -> None:
        self._order, length = order, 2 * len(rotations)
        strings = [*rotations, *terms]
        packed = pack(strings, support(strings))
        probes, place = as_probes(packed[order]), np.argsort(order).tolist()

        def word(index: int) -> int:
            """The bits that a string adds to a path, below the X-part that it leaves."""
            bits = np.zeros(length, np.uint8)
            bits[::2] = np.bitwise_count(probes & packed[index]).sum(axis=1) & (order < index)
            if index < len(rotations):
                bits[2 * place[index] + 1] = 1
            low = int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
            return strings[index][0] << length | low

        by_top: dict[int, int] = {}
        for index in order.tolist():
            if rest := _reduced(word(index), by_top):
                by_top[rest.bit_length()] = rest
        starts = (_reduced(word(index), by_top) for index in range(len(rotations), len(strings)))
        self._starts = [None if start >> length else start for start in starts]
        self._sections = _sections(
            [by_top[top] for top in sorted(by_top) if top <= length], len(order)
        )
        states = [2.0 ** min(len(section.codes), 200) for section in self._sections]
        self.work = _OPERATIONS_PER_STATE * len(terms) * (sum(states) + 4000 * len(states))
        self.size = 8 * max(states) * (2 * math.isqrt(len(states)) + 8)

    def moments(self, term: int) -> tuple[float, np.ndarray]:
        """Return E[⟨P⟩²] for one of the terms, and the variance of its derivative by each angle."""
        count, start = len(self._sections), self._starts[term]
        variances = np.zeros(count)
        if start is None:
            return 0.0, variances
        # Only every `stride`-th forward message is kept; the others are computed twice.
        stride, kept, forward = math.isqrt(count), {}, np.ones(1)
        for position in range(count):
            if not position % stride:
                kept[position] = forward
            forward = self._forward(position, start, forward)
        backward = np.ones(1)
        for first in reversed(kept):
            block, messages = range(first, min(first + stride, count)), [kept[first]]
            for position in block[:-1]:
                messages.append(self._forward(position, start, messages[-1]))
            for position in reversed(block):
                section, codes = self._sections[position], self._codes(position, start)
                for bit in reversed(section.closed):
                    backward = np.repeat(backward.reshape(-1, 1, 1 << bit), 2, axis=1)
                weighted = (backward.ravel() * _WEIGHTS[codes]).reshape(1 << section.opened, -1)
                anticommuting = weighted * (codes & 1).reshape(weighted.shape)
                variances[self._order[position]] = (anticommuting @ messages.pop()).sum()
                backward = weighted.sum(axis=0)
        return float(forward[0]), variances

    def _codes(self, position: int, start: int) -> np.ndarray:
        generators = self._sections[position].codes
        codes = np.empty(1 << len(generators), np.uint8)
        codes[0] = start >> 2 * position & 3
        for bit, code in enumerate(generators):
            codes[1 << bit : 2 << bit] = codes[: 1 << bit] ^ code
        return codes

    def _forward(self, position: int, start: int, message: np.ndarray) -> np.ndarray:
        message = _WEIGHTS[self._codes(position, start)].reshape(-1, len(message)) * message
        for bit in self._sections[position].closed:
            halves = message.reshape(-1, 2, 1 << bit)
            message = halves[:, 0] + halves[:, 1]
        return message.ravel()


def _reduced(word: int, by_top: dict[int, int]) -> int:
    while other := by_top.get(word.bit_length()):
        word ^= other
    return word


def _sections(generators: list[int], count: int) -> list[_Section]:
    """Shorten generators whose last bits differ and ascend, until their first bits differ too."""
    by_lowest: dict[int, int] = {}
    for word in generators:
        while other := by_lowest.get((word & -word).bit_length() - 1):
            word ^= other
        by_lowest[(word & -word).bit_length() - 1] = word
    sections = []
    active: list[int] = []
    for position in range(count):
        new = [
            by_lowest[bit] >> 2 * position
            for bit in (2 * position, 2 * position + 1)
            if bit in by_lowest
        ]
        active += new
        closed = [bit for bit, word in enumerate(active) if word < 4]
        sections.append(_Section([word & 3 for word in active], len(new), closed[::-1]))
        active = [word >> 2 for word in active if word >= 4]
    return sections
