"""Derivatives by a parameter that many gates share, from moving them all at once."""

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

import numpy as np

_MAX_DIFFERENCE_PAIRS = 8
_STEPS = np.geomspace(0.02, 2, 48)
"""The steps to try, in radians of the highest frequency."""


class SharedRule(NamedTuple):
    """f′(θ) ≈ Σ weights · (f(θ + steps) − f(θ − steps))."""

    steps: np.ndarray
    weights: np.ndarray


def cheapest_rule(
    slopes: np.ndarray, seen: np.ndarray, sizes: np.ndarray, shots: int | None
) -> SharedRule | None:
    """Return the rule with the fewest circuits that errs less than a shift of each gate does.

    Args:
        slopes: The derivative of each gate's angle by the parameter.
        seen: (gates, terms), whether the gate lies in the term's light cone.
        sizes: (observables, terms), the coefficients' absolute values; 0 for the identity.
        shots: For each circuit. With None, only an exact rule will do.
    """
    frequencies = np.abs(slopes) @ seen
    # Variances are in units of that of one value.
    allowed = (slopes**2).sum() / 2
    rules = []
    if np.allclose(np.abs(slopes), abs(slopes[0]), rtol=1e-14, atol=0):
        rule = _equidistant(int(seen.sum(axis=0).max()), abs(slopes[0]))
        if 2 * (rule.weights**2).sum() <= allowed * (1 + 1e-9):
            rules.append(rule)
    if shots:
        sizes = sizes[sizes.any(axis=1)]
        in_noise_units = sizes * np.sqrt(shots) / np.linalg.norm(sizes, axis=1, keepdims=True)
        rules += _central_differences(frequencies, in_noise_units, allowed)
    return min(rules, key=lambda rule: len(rule.steps), default=None)


def _equidistant(count: int, slope: float) -> SharedRule:
    """Exact for the frequencies slope·(1 … count) ("General parameter-shift rules", 2107.12390)."""
    angles = (2 * np.arange(count) + 1) * np.pi / (2 * count)
    weights = (-1.0) ** np.arange(count) / (4 * count * np.sin(angles / 2) ** 2)
    return SharedRule(angles / slope, weights * slope)


def _central_differences(
    frequencies: np.ndarray, sizes: np.ndarray, allowed: float
) -> Iterator[SharedRule]:
    """Yield those whose bias is under half their noise, and whose whole error is `allowed`.

    With m pairs and the step h the bias is h²ᵐ·f⁽²ᵐ⁺¹⁾·m!²/(2m + 1)!, and by Bernstein's inequality
    the k-th derivative of a Pauli term is at most its highest frequency to the k-th power.
    """
    top = frequencies.max()
    for pairs in range(1, _MAX_DIFFERENCE_PAIRS + 1):
        multiples, middle = np.arange(1, pairs + 1), comb(2 * pairs, pairs)
        weights = np.array([-((-1) ** j) * comb(2 * pairs, pairs - j) / j for j in multiples])
        weights /= middle
        steepest = top * (sizes @ (frequencies / top) ** (2 * pairs + 1)).max()
        bias = steepest * _STEPS ** (2 * pairs) / (middle * (2 * pairs + 1))
        variance = 2 * (weights**2).sum() * (top / _STEPS) ** 2
        error = np.where(4 * bias**2 <= variance, bias**2 + variance, np.inf)
        if error.min() <= allowed:
            step = _STEPS[error.argmin()] / top
            yield SharedRule(step * multiples, weights / step)
