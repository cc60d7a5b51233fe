"""Where an optimisation starts."""

import numpy as np

from .._ir import Operator, Program

STARTS = ("small", "sculpted", "uniform", "zeros")
SMALL_DISTANCE = 0.1


def small_angles(count: int, rng: np.random.Generator) -> np.ndarray:
    """A short random step from zero: it keeps a reference state, but leaves a stationary point."""
    direction = rng.normal(size=count)
    return SMALL_DISTANCE * direction / np.linalg.norm(direction)


def named_start(name: str, program: Program, observable: Operator, seed: int) -> np.ndarray:
    """Return the start of this name, in `circuit.parameters` order."""
    count, rng = len(program.parameters), np.random.default_rng(seed)
    if name == "sculpted":
        from ..sculpture import sculpt

        return sculpt(
            program, observable=observable, observable_layout="physical", seed=seed
        ).values
    if name == "uniform":
        return rng.uniform(0, 2 * np.pi, count)
    return small_angles(count, rng) if name == "small" else np.zeros(count)
