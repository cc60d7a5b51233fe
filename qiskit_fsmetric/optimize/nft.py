"""Sequential minimal optimisation, by Nakanishi, Fujii and Todo (arXiv:1903.12166)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._io.container import Arrays
from .._ir import Program
from ..cost import Cost
from ..errors import InputError
from ..execution import Evaluator

# Equal spacing fits a sinusoid with the least shot noise.
PHASES = 2 * np.pi / 3 * np.array([0, 1, -1])
FLAT = 1e-12


@dataclass(frozen=True)
class Nft:
    """Each step fits the sinusoid that the value is in one parameter, and goes to its minimum.

    Attributes:
        frequencies: For each parameter, the slope of the angle of its one rotation.
    """

    evaluator: Evaluator
    frequencies: np.ndarray

    @classmethod
    def of(cls, program: Program, evaluator: Evaluator, options: Mapping[str, object]) -> Nft:
        """Return the optimiser, if every parameter is linear in the angle of one rotation."""
        if options:
            raise InputError(f"nft has no options, but got {', '.join(map(str, options))}.")
        if not program.angles.is_affine:
            raise InputError(
                "nft needs angles that are linear in the parameters. Use adam or spsa."
            )
        slopes = np.abs(program.angles.jacobian(np.zeros(len(program.parameters))))
        for parameter, rotations in zip(program.parameters, (slopes > 0).sum(axis=0), strict=True):
            if rotations > 1:
                raise InputError(
                    f"nft needs each parameter in one Pauli rotation, but {parameter.name} is in "
                    f"{rotations}. Use adam or spsa."
                )
        frequencies = slopes.sum(axis=0)
        return cls(evaluator, np.where(frequencies > 0, frequencies, 1.0))

    def cost(self, parameters: int) -> Cost:
        """The cost of one step."""
        return self.evaluator.cost(len(PHASES))

    def step(self, point: np.ndarray, state: Arrays, number: int) -> tuple[float, np.ndarray]:
        """Return the value at `point` and the next point."""
        column = number % len(point)
        radian = (np.arange(len(point)) == column) / self.frequencies[column]
        values = self.evaluator.values(point + np.outer(PHASES, radian))[:, 0]
        wave = values @ np.exp(1j * PHASES)
        if abs(wave) <= FLAT * np.abs(values).max():
            return values[0], point
        return values[0], point + np.angle(-wave) * radian
