"""A product of rotations about strings that act as the Paulis of two qubits."""

from collections.abc import Sequence

import numpy as np

from .._ir import Pauli, anticommute, multiply

_TOLERANCE = 1e-9
_MOST_ROTATIONS = 3
_QUARTER = np.pi / 2


class TwoQubitBlock:
    """The 16 products of four strings. A unitary U is the real matrix of P → U†·P·U on them."""

    def __init__(self, basis: Sequence[Pauli]) -> None:
        masks = [(0, 0)]
        for x, z, _ in basis:
            masks += [(x ^ u, z ^ v) for u, v in masks]
        self.strings: list[Pauli] = [(x, z, (x & z).bit_count() & 3) for x, z in masks]
        self.numbers = {mask: number for number, mask in enumerate(masks)}
        self._generators = np.zeros((16, 16, 16))
        for a, axis in enumerate(self.strings):
            for b, string in enumerate(self.strings):
                if anticommute(axis, string):
                    same = multiply(axis, string, 1) == self.strings[a ^ b]
                    self._generators[a, a ^ b, b] = 1 if same else -1

    @property
    def is_faithful(self) -> bool:
        """Whether every rotation shows in the matrix: no string commutes with all the others."""
        return bool(self._generators[1:].any(axis=(1, 2)).all())

    def refactor(
        self, paulis: Sequence[Pauli], angles: Sequence[np.ndarray]
    ) -> tuple[list[tuple[Pauli, float]], list[Pauli]] | None:
        """Write a product that is the same for all rows as a few rotations, then quarter turns."""
        matrices = np.eye(16)[None]
        for pauli, angle in zip(paulis, angles, strict=True):
            number = self.numbers[pauli[:2]]
            sign = 1 if pauli == self.strings[number] else -1
            matrices = matrices @ self._rotation(number, sign * angle[:, None, None])
        rest, rotations = matrices[0], list[tuple[Pauli, float]]()
        if np.abs(matrices - rest).max() > _TOLERANCE:
            return None
        while np.abs(rest - rest.round()).max() > _TOLERANCE:
            if len(rotations) == _MOST_ROTATIONS:
                return None
            number, turned = self._sparsest_turn(rest)
            rest = self._rotation(number, -turned) @ rest
            rotations.append((self.strings[number], turned))
        turns = self._quarter_turns(rest.round())
        return None if turns is None else (rotations, turns)

    def _rotation(self, number: int, angle: np.ndarray | float) -> np.ndarray:
        generator = self._generators[number]
        return (
            np.eye(16) + np.sin(angle) * generator + (1 - np.cos(angle)) * (generator @ generator)
        )

    def _sparsest_turn(self, matrix: np.ndarray) -> tuple[int, float]:
        """The rotation whose removal most raises Σ entries⁴, which Cliffords maximise."""
        moved = self._generators.any(axis=2, keepdims=True)
        sums = ((moved * matrix - 1j * self._generators @ matrix) ** 4).sum(axis=(1, 2))
        # The gain is of second order in a small angle, so it is not taken as a difference.
        number = int((np.abs(sums) * np.sin(np.angle(sums) / 2) ** 2).argmax())
        return number, float(np.angle(sums[number]) / 4)

    def _quarter_turns(self, clifford: np.ndarray) -> list[Pauli] | None:
        """Bring each string of the basis home in turn, by turns that leave the earlier ones."""
        turns, allowed = [], list(range(1, 16))
        for home in (1, 2, 4, 8):
            # A breadth-first search over the signed strings.
            paths: list[tuple[np.ndarray, list[int]]] = [(clifford, [])]
            seen = set()
            for matrix, path in paths:
                if matrix[home, home] == 1:
                    break
                at = int(np.abs(matrix[:, home]).argmax())
                if (at, matrix[at, home]) not in seen:
                    seen.add((at, matrix[at, home]))
                    moving = (a for a in allowed if self._generators[a, a ^ at, at])
                    paths += [(self._undo(a) @ matrix, [*path, a]) for a in moving]
            else:
                return None
            clifford = matrix
            turns += [self.strings[number] for number in path]
            allowed = [a for a in allowed if not self._generators[a, a ^ home, home]]
        return turns

    def _undo(self, number: int) -> np.ndarray:
        return self._rotation(number, -_QUARTER).round()
