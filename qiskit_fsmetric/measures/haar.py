"""The divergence of a histogram of fidelities from that of Haar-random states."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

_FEW_PAIRS = 5
_SINGLE_PAIR = 0.77
"""Grassberger's correction for a bin with one pair (arXiv:physics/0307138), less the usual 1/2."""
_BEYOND_HAAR = 15.0
"""A log-ratio that no pair of Haar states would reach."""


class Divergence(NamedTuple):
    kl: float
    stderr: float | None
    lower_bound: float | None
    bias: float


def auto_bins(num_qubits: int) -> int:
    """Return the literature's 75 up to 4 qubits, and the same resolution against 1/2ⁿ above."""
    return 75 << max(0, num_qubits - 4)


def log_haar_mass(indices: np.ndarray, bins: int, num_qubits: int) -> np.ndarray:
    """Return the log of each bin's mass under the density (d−1)(1−F)^(d−2)."""
    power, width = 2.0**num_qubits - 1, 1 / bins
    start = indices * width
    rest = np.maximum(1 - start, width)
    with np.errstate(divide="ignore"):
        log_rest = np.where(start < 0.5, np.log1p(-start), np.log(rest))
        share = -np.expm1(power * np.log1p(-np.minimum(width / rest, 1)))
    return power * log_rest + np.log(share)


def divergence(fidelities: np.ndarray, bins: int, num_qubits: int) -> Divergence:
    """Return the KL divergence, with a standard error or, where none would hold, a lower bound."""
    pairs = len(fidelities)
    indices = np.minimum(np.floor(fidelities * float(bins)), float(bins - 1))
    occupied, counts = np.unique(indices, return_counts=True)
    by_bin = np.log(counts / pairs) - log_haar_mass(occupied, bins, num_qubits)
    kl = float(counts @ by_bin / pairs)
    # Miller and Madow's term, and the bins that went unseen, which those with one pair stand for.
    bias = float((len(occupied) - 1) / 2 + _SINGLE_PAIR * (counts == 1).sum()) / pairs
    # Near Haar the bias is known, and for very few pairs it is more than that.
    most = (0.5 + _SINGLE_PAIR) * (len(occupied) - 1) / pairs
    bias = max(bias, min(haar_floor(pairs, bins, num_qubits), most))
    ratios = np.sort(np.repeat(by_bin, counts))
    squares = (ratios - kl) ** 2
    if ratios[-1] > _BEYOND_HAAR + kl and squares[-_FEW_PAIRS:].sum() > squares.sum() / 2:
        # A few pairs decide the value, and rarer ones not yet drawn would raise it. Clipping the
        # tail leaves a smaller mean whose error is known, as is the bias of a histogram.
        clipped = np.minimum(ratios, ratios[-min(4 * _FEW_PAIRS, pairs)])
        margin = 3 * clipped.std() / math.sqrt(pairs) + len(occupied) / pairs
        return Divergence(kl, None, max(float(clipped.mean() - margin), 0.0), bias)
    # The χ² scatter of the counts is all the variance near Haar, and the first term holds it twice.
    scatter = (len(occupied) - 1) / 2
    spread = math.sqrt(max(squares.sum() - scatter, scatter)) / pairs
    return Divergence(kl, spread + bias / 2, None, bias)


@lru_cache(maxsize=64)
def haar_floor(pairs: int, bins: int, num_qubits: int) -> float:
    """Return the mean KL divergence that this many pairs of Haar states would score."""
    # Beyond F = 30/(d−1) lies a mass below e⁻³⁰. Many bins are summed in groups of neighbours.
    used = min(float(bins), math.ceil(30 / (2.0**num_qubits - 1) * bins))
    edges = np.unique(np.floor(np.linspace(0, used, int(min(used, 1024)) + 1)))
    mass = np.exp(log_haar_mass((edges[:-1] + edges[1:] - 1) // 2, bins, num_qubits))
    mass = np.clip(mass, 1e-300, 1.0)
    expected = pairs * mass
    # Each pair scores log((1 + others in its bin) / expected), and the others are binomial.
    others = np.arange(min(pairs, 100))
    odds = np.minimum(mass, 1 - 1e-12)[:, None]
    log_steps = np.log((pairs - others[1:]) / others[1:] * odds / (1 - odds))
    log_chance = np.cumsum(np.hstack([(pairs - 1) * np.log1p(-odds), log_steps]), axis=1)
    exact = np.exp(log_chance) @ np.log1p(others) - np.log(expected)
    asymptotic = (1 - mass) / (2 * expected)
    return max(float(np.diff(edges) * mass @ np.where(expected < 40, exact, asymptotic)), 0.0)
