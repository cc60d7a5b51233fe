"""Extrapolation to zero noise with the runtime's models, for many Pauli terms at once."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError

_DEGREES = {"linear": 1, **{f"polynomial_degree_{degree}": degree for degree in range(1, 8)}}
_POINTS = {"fallback": 1, "exponential": 2} | {name: d + 1 for name, d in _DEGREES.items()}
_NEWTON_STEPS = 30

_Fit = tuple[np.ndarray, np.ndarray]


def check_extrapolators(names: Sequence[str], factors: Sequence[float]) -> None:
    for name in names or ["none"]:
        if name not in _POINTS:
            raise InputError(f"The extrapolator {name!r} is not modelled. Use one of {[*_POINTS]}.")
        if len(set(factors)) < _POINTS[name]:
            raise InputError(f"The extrapolator {name!r} needs {_POINTS[name]} noise factors.")


def extrapolate(
    factors: Sequence[float], means: np.ndarray, variances: np.ndarray, names: Sequence[str]
) -> _Fit:
    """Fit means (factors, ...) of Pauli strings. Return the values at 0, and their variances.

    Like the runtime, take the first model whose standard error is at most 1 and leaves the value
    within ±2, or else the one with the smallest.
    """
    x, y = np.array(factors, float), np.moveaxis(means, 0, -1)
    spread = np.moveaxis(np.broadcast_to(variances, means.shape), 0, -1)
    largest = spread.max(axis=-1, keepdims=True)
    weights = 1 / np.divide(spread, largest, out=np.ones(y.shape), where=largest > 0).clip(1e-6)
    with np.errstate(all="ignore"):
        fits = [_fit(name, x, y, weights) for name in names]
        values = np.array([value for value, _ in fits])
        errors = np.sqrt([(slopes**2 * spread).sum(axis=-1) for _, slopes in fits])
        errors = np.where(np.isfinite(values + errors), errors, np.inf)
    good = (errors <= 1) & (np.abs(values) + errors <= 2)
    chosen = np.where(good.any(axis=0), good.argmax(axis=0), errors.argmin(axis=0))[None]
    return np.take_along_axis(values, chosen, 0)[0], np.take_along_axis(errors, chosen, 0)[0] ** 2


def _fit(name: str, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> _Fit:
    """The value at 0, and its derivative by each mean."""
    if name == "exponential":
        return _exponential(x, y, weights)
    if name == "fallback":
        slopes = (np.arange(len(x)) == x.argmin()).astype(float)
    else:
        roots = np.sqrt(weights)
        powers = np.vander(x / x.max(), _DEGREES[name] + 1, increasing=True)
        slopes = np.linalg.pinv(roots[..., None] * powers)[..., 0, :] * roots
    return (slopes * y).sum(axis=-1), slopes


def _exponential(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> _Fit:
    """Least squares for A·exp(rate·x) by Gauss-Newton, from the fit of a line to log |y|."""

    def total(terms: np.ndarray) -> np.ndarray:
        return (weights * terms).sum(axis=-1, keepdims=True)

    def centred(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = total(squares * x) / total(squares)
        return centre, total(squares * (x - centre) ** 2)

    size = np.abs(y).clip(1e-15)
    centre, width = centred(size**2)
    rate = total(size**2 * (x - centre) * np.log(size)) / width
    for _ in range(_NEWTON_STEPS):
        shape = np.exp(rate * x)
        amplitude, (centre, width) = total(shape * y) / total(shape**2), centred(shape**2)
        change = total(shape * (x - centre) * y) / (amplitude * width)
        rate = rate + np.nan_to_num(change).clip(-1 / np.ptp(x), 1 / np.ptp(x))
    slopes = weights * shape * (1 / total(shape**2) - centre * (x - centre) / width)
    return amplitude[..., 0], slopes
