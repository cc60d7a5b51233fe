"""The effective dimension of a model."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from .._ir import as_program
from .._sim import Expectations, simulator
from .._util.checks import check_array, check_count
from .._util.limits import require_memory, require_work
from .._util.progress import progress
from .._util.seeds import resolve_seed
from .._util.text import counted, with_error
from ..errors import InputError
from ..typing import ObservableLike
from .signal import effective_samples
from .subject import ModelLike, Subject, WeightsLike, read_subject

# Below this n / (2π ln n) is under 1, and the formula changes its sign.
SMALLEST_DATASET = 19
# The volumes have so long a tail that fewer samples can look even by having missed it.
FEWEST_EVEN_VOLUMES = 24


@dataclass(frozen=True, eq=False, repr=False)
class EffectiveDimension:
    """How many of a model's weights a data set of each size can tell apart.

    Attributes:
        value: The effective dimension for each of `dataset_size`.
        stderr: Its standard error from the sampled weights, by the jackknife; 0 for given ones.
            It is infinite where a few samples carry the integral. The figure is then unresolved:
            `value` tends to be too low, and more samples raise it.
        dataset_size: The n of the definition.
        num_weights: The value that a model without redundancy approaches as n grows.
        spectra: The eigenvalues of the normalised Fisher information, (samples, weights).
        seed: Repeats the result.
    """

    value: np.ndarray
    stderr: np.ndarray
    dataset_size: np.ndarray
    num_weights: int
    spectra: np.ndarray
    seed: int

    def __repr__(self) -> str:
        lines = [f"Effective dimension of {counted(self.num_weights, 'weight')}:"]
        for size, value, error in np.broadcast(self.dataset_size, self.value, self.stderr):
            unresolved = f"unresolved, about {value:.3g} or more"
            figure = with_error(value, error) if math.isfinite(error) else unresolved
            lines.append(f"{size:>12,.0f} rows: {figure}")
        return "\n".join(lines)


def effective_dimension(
    model: ModelLike,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    observable: ObservableLike | None = None,
    dataset_size: ArrayLike = (1e3, 1e4, 1e5, 1e6),
    weights: WeightsLike = "uniform",
    samples: int = 256,
    seed: int | None = None,
) -> EffectiveDimension:
    """Return the effective dimension of *The power of quantum neural networks* (arXiv:2011.00027).

    It is 2·ln(mean √det(1 + κF)) / ln κ with κ = n / (2π ln n), which is the paper's definition at
    γ = 1. The mean is over the circuit's weights. F is the Fisher information of the model's
    predictions, averaged over the rows of X and scaled to a mean trace of the number of weights.

    Args:
        model: A HybridClassifier, which predicts class probabilities; a HybridRegressor, taken as
            the mean of a normal distribution; or a pair `(circuit, inputs)`, which predicts two
            classes with the probabilities (1 ± ⟨O⟩)/2, as qiskit-machine-learning's EstimatorQNN.
        X: (rows, features). A pair's inputs take them as they are.
        y: Only for a model that is not fitted, whose readout is then drawn as for a new fit.
        observable: For a pair: O, with absolute coefficients that add up to at most 1. The default
            is Z on qubit 0.
        dataset_size: n, one or several numbers of at least 19.
        weights: "uniform" on [0, 2π), "small", or points (points, weights). One point, such as a
            fitted model's `task_`, gives the local effective dimension.
        samples: The number of points to draw.
        seed: Of the draws, and of an unfitted model's meta-model.

    Returns:
        The values and their errors, in the shape of `dataset_size`.

    Raises:
        InputError: If an argument is not valid.
        LimitError: If the circuit is too wide to simulate.

    Example:
        >>> from qiskit_fsmetric.ansatz import reuploading
        >>> X = np.linspace(0, 3, 20)[:, None]
        >>> result = effective_dimension(reuploading(1, 2), X, dataset_size=1e6, seed=0)
        >>> bool(2 < result.value < result.num_weights)
        True
    """
    sizes = check_array("dataset_size", dataset_size)
    if not sizes.size or sizes.min() < SMALLEST_DATASET:
        raise InputError(f"dataset_size must be at least {SMALLEST_DATASET}, not {sizes}.")
    seed, samples = resolve_seed(seed), check_count("samples", samples, minimum=2)
    subject, rng = read_subject(model, X, y, observable, seed), np.random.default_rng(seed)
    first, *others = subject.observables
    if not subject.loss and (others or np.abs(first.coeffs).sum() > 1 + 1e-12):
        raise InputError(
            "(1 ± ⟨O⟩)/2 must be probabilities: give one observable, and divide it by the sum of "
            "its absolute coefficients."
        )
    points = subject.draw_weights(weights, samples, rng)
    if subject.draws_readout:
        points = np.tile(points, (math.ceil(samples / len(points)), 1))
    count, rows = points.shape[1], len(subject.rows)
    outputs = subject.loss.outputs if subject.loss else 1
    expectations = simulator(as_program(subject.split.circuit)).expectations(subject.observables)
    require_memory(24 * count * (count + rows * outputs), "The Fisher information")
    work = rows * outputs * (expectations.work + count**2) + 4 * count**3
    require_work(len(points) * work, "The effective dimension")
    spectra = np.empty_like(points)
    with progress("Fisher information", len(points)) as advance:
        for spectrum, point in zip(spectra, points, strict=True):
            spectrum[:] = np.linalg.eigvalsh(_fisher(subject, expectations, point, rng)).clip(0)
            advance()
    # Without this floor, rounding errors would be scaled up to a full set of directions.
    spectra *= 1 / spectra.mean() if spectra.mean() > 1e-28 else 0
    sampled = isinstance(weights, str) or subject.draws_readout
    figures = np.array([_dimension(spectra, size, sampled) for size in sizes.flat])
    value, stderr = (column.reshape(sizes.shape)[()] for column in figures.T)
    return EffectiveDimension(value, stderr, sizes[()], count, spectra, seed)


def _fisher(
    subject: Subject, expectations: Expectations, point: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    values, (matrix, bias) = subject.values(subject.rows, point), subject.draw_readout(rng)
    outputs = torch.nn.functional.linear(torch.tensor(expectations.values(values)), matrix, bias)
    slopes = [
        expectations.gradients(values, np.tile(row, (len(values), 1))) for row in matrix.numpy()
    ]
    jacobians = np.stack(slopes, axis=1)[..., subject.split.weight_columns]
    if subject.loss:
        information = subject.loss.information(outputs).numpy()
    else:
        spread = 1 - outputs.numpy()[..., None] ** 2
        information = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-14)
    flat = (-1, len(point))
    return jacobians.reshape(flat).T @ (information @ jacobians).reshape(flat) / len(values)


def _dimension(spectra: np.ndarray, size: float, sampled: bool) -> tuple[float, float]:
    kappa, count = size / (2 * math.pi * math.log(size)), len(spectra)

    def volumes(scale: float) -> np.ndarray:
        return np.log1p(scale * kappa * spectra).sum(axis=1) / 2

    def log_mean(scale: float) -> float:
        return float(logsumexp(volumes(scale)) - math.log(count))

    value = 2 * log_mean(1) / math.log(kappa)
    if not (sampled and spectra.any()):
        return value, 0.0
    shares = np.exp(volumes(1) - logsumexp(volumes(1)))
    if effective_samples(shares) < FEWEST_EVEN_VOLUMES:
        return value, math.inf
    # Leaving a sample out changes the integral, and also the trace that scales all the others.
    by_scale = (log_mean(1.001) - log_mean(1)) / 0.001
    changes = np.log1p(-shares) + by_scale * spectra.mean(axis=1) / (count - 1)
    return value, 2 * math.sqrt((count - 1) * changes.var()) / math.log(kappa)
