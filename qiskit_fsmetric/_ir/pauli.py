"""Pauli strings of any width, as Python integers."""

from collections.abc import Iterable, Iterator

Pauli = tuple[int, int, int]
"""(x, z, phase) stands for i^phase X^x Z^z; bit q of each mask is wire q."""

PauliSum = list[tuple[Pauli, float]]

IDENTITY: Pauli = (0, 0, 0)
X, Y, Z = range(3)


def multiply(left: Pauli, right: Pauli, quarter_phase: int = 0) -> Pauli:
    """Return i^quarter_phase · left · right."""
    phase = left[2] + right[2] + quarter_phase + 2 * (left[1] & right[0]).bit_count()
    return left[0] ^ right[0], left[1] ^ right[1], phase & 3


def negate(pauli: Pauli) -> Pauli:
    return pauli[0], pauli[1], pauli[2] ^ 2


def anticommute(left: Pauli, right: Pauli) -> int:
    return ((left[0] & right[1]) ^ (left[1] & right[0])).bit_count() & 1


def set_bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Span:
    """A space of bit masks over GF(2), whose basis keeps the order in which masks were added."""

    def __init__(self, masks: Iterable[int] = ()) -> None:
        self.basis: list[int] = []
        self._by_top_bit: dict[int, tuple[int, int]] = {}
        for mask in masks:
            self.add(mask)

    def __len__(self) -> int:
        return len(self.basis)

    def reduce(self, mask: int) -> tuple[int, int]:
        """Split a mask into a remainder, 0 if it is in the space, and the coordinates taken out."""
        coordinates = 0
        while row := self._by_top_bit.get(mask.bit_length()):
            mask ^= row[0]
            coordinates ^= row[1]
        return mask, coordinates

    def add(self, mask: int) -> bool:
        """Add a mask, and say whether the space grew."""
        remainder, coordinates = self.reduce(mask)
        if remainder:
            self._by_top_bit[remainder.bit_length()] = remainder, coordinates | 1 << len(self.basis)
            self.basis.append(mask)
        return bool(remainder)


def light_cone(rotations: list[Pauli], terms: Iterable[Pauli], width: int) -> list[int]:
    """Return the positions of the rotations that can affect any of `terms`, measured at the end.

    A rotation that commutes with the terms and with every later rotation in the cone can be moved
    to the end, where it cancels.
    """
    reached = Span(x << width | z for x, z, _ in terms)
    cone = []
    for position in range(len(rotations) - 1, -1, -1):
        x, z, _ = rotations[position]
        crossed = z << width | x
        for mask in reversed(reached.basis):
            if (mask & crossed).bit_count() & 1:
                cone.append(position)
                if len(reached.basis) < 2 * width:
                    reached.add(x << width | z)
                break
    return cone[::-1]
