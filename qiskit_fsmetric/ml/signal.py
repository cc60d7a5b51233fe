"""The gradient of the loss that a model is trained on, with and without a device's noise."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target
from scipy import stats

from .._ir import as_program, parameter_columns
from .._sim import simulator
from .._util.checks import check_count
from .._util.limits import require_work
from .._util.progress import progress
from .._util.seeds import resolve_seed
from .._util.text import counted, with_error
from ..errors import InputError
from ..execution import place
from ..typing import NoiseLike, ObservableLike
from .subject import ModelLike, Subject, WeightsLike, read_subject

LossFunction = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

# Where fewer samples than this carry a mean, its error bar would cover too little.
FEWEST_EFFECTIVE_SAMPLES = 8


@dataclass(frozen=True, eq=False, repr=False)
class LossSignal:
    """The gradient of one training step by the circuit's weights, averaged over samples.

    A standard error is 0 where nothing was sampled, and infinite where a few samples carry the
    mean. The figure is then unresolved, and needs more `samples`.

    Attributes:
        loss: The mean loss.
        mean_square, stderr: The mean square of the loss's derivative by one weight.
        per_weight: The same for each weight, in `circuit.parameters` order.
        batch_share: The share of `mean_square` that comes from the choice of the batch's rows, and
            not from the gradient over all rows. Near 1, steps are random and batches too small.
        noisy_loss, noisy_mean_square, noisy_stderr: The same under noise, or None without.
        retained, retained_stderr: `noisy_mean_square` over `mean_square`. It can pass 1, since
            noise also enlarges the errors of the predictions.
        alignment: The cosine between the noisy and the ideal gradients. At 1, noise only rescales
            the step; near 0, it leads elsewhere.
        samples: The number of steps that were evaluated.
        batch_size: The rows of each.
        seed: Repeats the result.
    """

    loss: float
    mean_square: float
    stderr: float
    per_weight: np.ndarray
    batch_share: float
    samples: int
    batch_size: int
    seed: int
    noisy_loss: float | None = None
    noisy_mean_square: float | None = None
    noisy_stderr: float | None = None
    retained: float | None = None
    retained_stderr: float | None = None
    alignment: float | None = None

    def __repr__(self) -> str:
        lines = [
            f"Loss {self.loss:.3g}, over {counted(self.samples, 'step')} of "
            f"{counted(self.batch_size, 'row')}.",
            f"Mean square derivative: {_figure(self.mean_square, self.stderr)}, of which "
            f"{self.batch_share:.0%} comes from the choice of rows.",
        ]
        if self.noisy_mean_square is not None:
            lines.append(
                f"With noise: loss {self.noisy_loss:.3g}, mean square "
                f"{_figure(self.noisy_mean_square, self.noisy_stderr)}, retained "
                f"{_figure(self.retained, self.retained_stderr)}, alignment {self.alignment:.3f}."
            )
        return "\n".join(lines)


def loss_signal(
    model: ModelLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    noise: NoiseLike | None = None,
    observable: ObservableLike | Sequence[ObservableLike] | None = None,
    loss: LossFunction | None = None,
    weights: WeightsLike | None = None,
    batch_size: int | None = None,
    samples: int = 64,
    seed: int | None = None,
) -> LossSignal:
    """Measure the gradient that a training step on these rows and labels would follow.

    `gradient_variance` is about one observable. A loss weighs each row's gradient by that row's
    error, so rows can cancel, and the loss may be flat where the observable is not. Each sample
    here is one step: a draw of the weights and of a batch. Gradients are exact, without shot noise.

    Args:
        model: A HybridClassifier or HybridRegressor, with its own scaling, readout and loss; or a
            pair `(circuit, inputs)`, whose inputs take the columns of X as they are.
        X, y: (rows, features) and (rows, ...).
        noise: As for `expectation`. A circuit that is not transpiled is placed on a backend as it
            would be for training, and on a Target by Qiskit's default.
        observable: For a pair: the one or several outputs. The default is Z on qubit 0.
        loss: For a pair: a torch function of the outputs (rows, observables) and the labels that
            returns the mean loss. The default is the mean squared error.
        weights: "small", "uniform", one point (weights,) or several (points, weights). The default
            is a fitted model's own, and otherwise the start of training.
        batch_size: The default is the model's, or 32 for a pair.
        samples: The number of steps.
        seed: Of the draws, the placement and an unfitted model's meta-model.

    Returns:
        The mean square of the derivatives with its error, and what noise makes of it.

    Raises:
        InputError: If an argument is not valid.
        LimitError: If the circuit is too wide to simulate exactly, with noise if that is given.

    Example:
        >>> from qiskit.circuit import Parameter, QuantumCircuit
        >>> x, circuit = Parameter("x"), QuantumCircuit(1)
        >>> _ = circuit.ry(x + Parameter("w"), 0)
        >>> signal = loss_signal((circuit, [x]), [[np.pi / 2]], [1.0], weights=[0.0])
        >>> round(signal.loss, 6), round(signal.mean_square, 6)
        (1.0, 4.0)
    """
    seed, samples = resolve_seed(seed), check_count("samples", samples, minimum=2)
    if y is None:
        raise InputError("A loss needs the labels y.")
    subject, rng = read_subject(model, X, y, observable, seed), np.random.default_rng(seed)
    if subject.loss and loss is not None:
        raise InputError("loss is for a pair (circuit, inputs): this model has its own.")
    function, count = subject.loss or loss or _squared_error, len(subject.rows)
    size = min(
        check_count("batch_size", subject.batch_size if batch_size is None else batch_size), count
    )
    weights = subject.start if weights is None else weights
    points = subject.draw_weights(weights, samples, rng)
    sampled = isinstance(weights, str) or size < count or subject.draws_readout
    if sampled:
        points = np.tile(points, (math.ceil(samples / len(points)), 1))
    models = [_Gradients(subject, subject.split.circuit, subject.observables, None)]
    if noise is not None:
        models.append(_Gradients(subject, *_placed(subject, noise, seed), noise))
    require_work(len(points) * size * sum(each.work for each in models), "The loss's gradient")
    losses = np.empty((len(models), len(points)))
    gradients = np.empty((len(models), *points.shape))
    scatter = 0.0
    with progress("Loss gradients", len(points)) as advance:
        for step, point in enumerate(points):
            batch, readout = subject.rows[rng.permutation(count)[:size]], subject.draw_readout(rng)
            values = subject.values(batch, point)
            for index, each in enumerate(models):
                losses[index, step], by_row = each.by_row(values, readout, function, batch.targets)
                gradients[index, step] = by_row.sum(axis=0)
                if index == 0 and size > 1:
                    # The variance of a sum of rows that are drawn without replacement.
                    scatter += (1 - size / count) * size * by_row.var(axis=0, ddof=1).mean()
            advance()
    scatter = math.nan if size == 1 < count else scatter / len(points)
    return _summary(losses, gradients, scatter, sampled, size, seed)


class _Gradients:
    """The loss of a batch on one circuit, and each row's part of its gradient."""

    def __init__(
        self,
        subject: Subject,
        circuit: QuantumCircuit,
        observables: list[SparsePauliOp],
        noise: NoiseLike | None,
    ) -> None:
        original = subject.split.circuit.parameters
        program = as_program(circuit, original)
        self._order = parameter_columns(original, program.parameters)
        self._weights = parameter_columns(program.parameters, subject.split.weights)
        self._expectations = simulator(program, noise).expectations(observables)
        self.work = 4 / 3 * self._expectations.work

    @torch.enable_grad()
    def by_row(
        self,
        values: np.ndarray,
        readout: tuple[torch.Tensor, torch.Tensor],
        loss: LossFunction,
        targets: torch.Tensor,
    ) -> tuple[float, np.ndarray]:
        rows = np.ascontiguousarray(values[:, self._order])
        readings = torch.tensor(self._expectations.values(rows), requires_grad=True)
        total = loss(torch.nn.functional.linear(readings, *readout), targets)
        if not (torch.is_tensor(total) and total.requires_grad and total.numel() == 1):
            raise InputError("loss must return one number, computed from the outputs with torch.")
        (slopes,) = torch.autograd.grad(total, readings)
        if not slopes.isfinite().all():
            raise InputError(f"The loss is {total.item()}, and its gradient is not finite.")
        cotangent = np.ascontiguousarray(slopes.numpy())
        return total.item(), self._expectations.gradients(rows, cotangent)[:, self._weights]


def _squared_error(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    if targets.numel() != outputs.numel():
        raise InputError(f"y must have a column for each of the {outputs.shape[1]} observables.")
    return (outputs - targets.reshape(outputs.shape).double()).square().mean()


def _placed(
    subject: Subject, noise: NoiseLike, seed: int
) -> tuple[QuantumCircuit, list[SparsePauliOp]]:
    circuit = subject.split.circuit
    if circuit.layout is not None or not isinstance(noise, BackendV2 | Target):
        return circuit, subject.observables
    if isinstance(noise, Target):
        placed = transpile(circuit, target=noise, seed_transpiler=seed)
    else:
        placed = place(circuit, subject.observables, noise, seed)
    return placed, [each.apply_layout(placed.layout) for each in subject.observables]


def _summary(
    losses: np.ndarray, gradients: np.ndarray, scatter: float, sampled: bool, size: int, seed: int
) -> LossSignal:
    squares = np.square(gradients).mean(axis=2)
    means = squares.mean(axis=1).tolist()
    errors = [_stderr(row, row) if sampled else 0.0 for row in squares]
    noisy = {}
    if len(means) == 2:
        retained = means[1] / means[0] if means[0] else math.nan
        residuals = (squares[1] - retained * squares[0]) / (means[0] or 1)
        overlap = (gradients[0] * gradients[1]).mean()
        noisy = {
            "noisy_loss": float(losses[1].mean()),
            "noisy_mean_square": means[1],
            "noisy_stderr": errors[1],
            "retained": retained,
            "retained_stderr": _stderr(residuals, squares[0]) if sampled else 0.0,
            "alignment": float(overlap / math.sqrt(math.prod(means))) if all(means) else math.nan,
        }
    return LossSignal(
        float(losses[0].mean()),
        means[0],
        errors[0],
        np.square(gradients[0]).mean(axis=0),
        min(float(scatter / means[0]), 1.0) if means[0] else 0.0,
        losses.shape[1],
        size,
        seed,
        **noisy,
    )


def _stderr(values: np.ndarray, sizes: np.ndarray) -> float:
    """The standard error of the mean of `values`, or infinity if few of `sizes` matter."""
    if not np.ptp(values) > 1e-12 * np.abs(values).max():
        return 0.0
    if effective_samples(sizes) < FEWEST_EFFECTIVE_SAMPLES:
        return math.inf
    # A run that has missed the tail is both too low and too sure (Cornish-Fisher).
    skewness = abs(stats.skew(values / np.abs(values).max())) / math.sqrt(len(values))
    return float(stats.sem(values) * (1 + 1.5 * skewness))


def effective_samples(sizes: np.ndarray) -> float:
    """Return how many equal terms would make a sum as even as this one."""
    return float(1 / np.square(sizes / sizes.sum()).sum())


def _figure(value: float | None, error: float | None) -> str:
    if value is None or error is None or not math.isfinite(value + error):
        return "unresolved"
    return with_error(value, error)
