"""How well the Fubini-Study metric is conditioned."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from .._ir import circuit_rows
from .._sim import Metric, simulator
from .._util.checks import check_choice, check_count
from .._util.limits import affordable, require_memory, require_work
from ..errors import InputError
from ..typing import (
    APPROXIMATIONS,
    Approximation,
    DistributionLike,
    InputsLike,
    NoiseLike,
    ParametersLike,
    ValuesLike,
)
from .data_metric import DataMetric, rows_without_inputs
from .rank_search import DRAWS, GenericRank, redundant_positions, search_generic_rank
from .refinement import fitting_count
from .sampling import sampled_program
from .spectrum import (
    LOG_KAPPA_CAP,
    descending_eigenvalues,
    is_degenerate,
    rank,
    spectra,
    spectral_figures,
    spectrum_work,
)

DEFAULT_SAMPLES = 32
_FEWEST_SAMPLES = 8  # for an error bar on a median
# Each random row of inputs raises the mean metric's rank until that is complete.
_SPARE_DATA_ROWS, _FEWEST_DATA_ROWS = 16, 4

PerRow: TypeAlias = Any
"""A number, or an array with the leading shape of the values."""


@dataclass(frozen=True, eq=False, repr=False)
class Conditioning:
    """Spectral figures of the metric; equations are those of arXiv:2506.21940.

    Each figure is a number for one row of values, an array for many, and a median for samples.

    Attributes:
        log_kappa: ln(λ_max / λ_r) at the generic rank r (Eq. 11). At 0, all directions move the
            state equally. Infinite only at rank 0.
        saturated: Whether λ_r is lost in rounding, so that `log_kappa` is only the bound 29.9.
        rank: The number of eigenvalues above 1e-13·λ_max: the directions that move the state.
        generic_rank: r, the rank at almost all weights, with the other parameters held.
        lambda_min: λ_r, the smallest eigenvalue that counts.
        lambda_max: The largest eigenvalue.
        eigenvalues: All of them, in descending order along the last axis.
        spectral_entropy: −Σ p ln p, for p = λ / Tr g (Eq. 13).
        effective_dimension: 1 / Σ p², the number of directions that carry the metric (Eq. 14).
        log_volume: ½ Σ ln λ over the r largest eigenvalues, the logarithm of Eq. 15.
        contraction: ((κ − 1) / (κ + 1))², the ρ² of Eq. 19.
        pac_bayes_ratio: Tr g / λ_r, the surrogate of Eq. 28. It is no proven bound.
        degenerate: The paper's flag: over half of the eigenvalues are under 1e-10. A healthy
            circuit with many redundant parameters trips it too.
        redundant: Parameters that can all be fixed at once without lowering the generic rank. With
            inputs, that is the rank of the metric averaged over all their rows.
        parameters: The trainable parameters, in the order of the metric's rows.
        approx: "full", "block-diag" or "diag".
        seed: The seed of the samples, which repeats the result.
        samples: The number of sampled points. None if values were given.
        distribution: How the parameters were drawn, in words.
        quartiles: For samples: the spread of each figure, by name.
        stderr: For samples: the standard error of each median, by name. Infinite for too few.
        data_rows: How many rows of inputs the metric was averaged over, if any.
    """

    log_kappa: PerRow
    saturated: PerRow
    rank: PerRow
    generic_rank: PerRow
    lambda_min: PerRow
    lambda_max: PerRow
    eigenvalues: np.ndarray
    spectral_entropy: PerRow
    effective_dimension: PerRow
    log_volume: PerRow
    contraction: PerRow
    pac_bayes_ratio: PerRow
    degenerate: PerRow
    redundant: tuple[Parameter, ...]
    parameters: tuple[Parameter, ...]
    approx: str
    seed: int
    samples: int | None = None
    distribution: str | None = None
    quartiles: dict[str, tuple[float, float]] = field(default_factory=dict)
    stderr: dict[str, float] = field(default_factory=dict)
    data_rows: int | None = None

    stored_fields = (
        "log_kappa saturated rank generic_rank lambda_min lambda_max eigenvalues spectral_entropy "
        "effective_dimension log_volume contraction pac_bayes_ratio degenerate redundant "
        "parameters approx seed samples distribution quartiles stderr data_rows"
    )

    @property
    def is_unresolved(self) -> bool:
        """Whether the samples are too few to give the medians an error bar."""
        return self.samples is not None and self.stderr.get("log_kappa") == math.inf

    def __repr__(self) -> str:
        if np.ndim(self.log_kappa):
            return (
                f"Conditioning(median log κ {np.median(self.log_kappa):.2f} over "
                f"{np.size(self.log_kappa)} rows, {len(self.parameters)} parameters)"
            )
        text = f"≥ {LOG_KAPPA_CAP:.1f}" if self.saturated else f"= {self.log_kappa:.2f}"
        if not self.saturated and 0 < self.stderr.get("log_kappa", 0) < math.inf:
            text += f" ± {self.stderr['log_kappa']:.2f}"
        elif self.is_unresolved:
            text += " (unresolved)"
        return (
            f"Conditioning(log κ {text}, rank {self.rank}, generic rank {self.generic_rank}, "
            f"{len(self.parameters)} parameters)"
        )


def conditioning(
    circuit: QuantumCircuit,
    values: ValuesLike | None = None,
    *,
    approx: Approximation = "full",
    samples: int | None = None,
    noise: NoiseLike | None = None,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
    seed: int | None = None,
) -> Conditioning:
    """Measure the spectrum of the metric, at given values or over samples.

    With inputs, the metric is the mean over their data, or over draws of them.

    Args:
        circuit: A logical or transpiled circuit.
        values: An array (..., num_parameters) or a mapping by Parameter; by default, samples.
        approx: "full", "block-diag" or "diag", as in `metric_tensor`.
        samples: How many points to draw if no values are given. By default 32, or as many as take
            about ten seconds.
        noise: A backend or Target, for the Bures metric of the noisy state.
        wrt: The trainable parameters; by default all.
        inputs: The parameters that take data, as the opposite of `wrt`; with their data,
            `(parameters, rows)`, and `values` then leaves them out.
        distribution: What the parameters are drawn from: "uniform" on [0, 2π), the default;
            "small"; `(low, high)`; or a mapping by Parameter.
        seed: Fixes the samples, and the random weights behind the generic rank.

    Returns:
        The figures for each row of `values`, or their medians over the samples.

    Raises:
        InputError: If an argument does not fit the circuit.
        LimitError: If the work or the memory is past the limits.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> result = conditioning(real_amplitudes(2, reps=1), seed=0)
        >>> result.generic_rank, len(result.redundant)
        (3, 1)
    """
    check_choice("approx", approx, APPROXIMATIONS)
    samples = None if samples is None else check_count("samples", samples)
    if values is not None and distribution is not None:
        raise InputError("Give values or a distribution to draw them from, not both.")
    program, columns, sampler = sampled_program(circuit, wrt, inputs, distribution, seed)
    drawn = sampler.varying_columns() if values is None else sampler.data_columns()
    averaged = np.setdiff1d(drawn, columns)
    random = values is None and bool(sampler.is_uniform[columns].all())
    extra_rows = 1 + DRAWS * (not random)
    metric = by_row = simulator(program, noise).metric(columns, approx)
    if len(averaged):
        data = sampler.data_set(averaged, len(columns) + _SPARE_DATA_ROWS)
        fitting = fitting_count((extra_rows + (samples or _FEWEST_SAMPLES)) * by_row.work)
        used = data[: max(fitting, _FEWEST_DATA_ROWS)]
        metric = DataMetric(by_row, averaged, used)

    shape: tuple[int, ...] | None = None
    if values is None:
        fitting = fitting_count(spectrum_work(metric)) - extra_rows
        if fitting_count(spectrum_work(metric), scarce=True) - extra_rows >= _FEWEST_SAMPLES:
            fitting = max(fitting, _FEWEST_SAMPLES)
        samples = samples or min(max(fitting, 1), DEFAULT_SAMPLES)
        require_memory(48 * samples * len(program.parameters), f"Holding {samples:,} spectra")
        rows = sampler.rows(0, samples)
        rows[:, averaged] = 0
    elif len(averaged):
        rows, shape = rows_without_inputs(program, averaged, values)
    else:
        rows, shape = circuit_rows(circuit, program, values)
    if not len(rows):
        raise InputError("values has no rows.")
    require_work((len(rows) + extra_rows) * spectrum_work(metric), "Conditioning")

    eigenvalues = spectra(metric, rows)
    generic, point = search_generic_rank(metric, rows, eigenvalues, sampler.seed, random)
    parameters = tuple(program.parameters[column] for column in columns)
    if generic.max() == len(columns):
        redundant = []
    elif len(averaged):
        redundant = _redundant(DataMetric(by_row, averaged, data), point, generic.max())
    else:
        redundant = _redundant_over(metric, rows, GenericRank(generic, point), sampler.seed)
    figures = spectral_figures(eigenvalues, generic)
    counts = {"rank": rank(eigenvalues), "generic_rank": generic}
    counts["degenerate"] = is_degenerate(eigenvalues)
    if shape is None:
        results = _summarise(figures, counts)
        results |= {"eigenvalues": np.median(eigenvalues, axis=0), "samples": samples}
        results["distribution"] = sampler.description
    else:
        results = {
            n: a.reshape(shape) if shape else a.item() for n, a in (figures | counts).items()
        }
        results["eigenvalues"] = eigenvalues.reshape(*shape, -1)
    return Conditioning(
        **results,
        saturated=results["log_kappa"] == LOG_KAPPA_CAP,
        redundant=tuple(parameters[position] for position in redundant),
        parameters=parameters,
        approx=approx,
        seed=sampler.seed,
        data_rows=len(used) if len(averaged) else None,
    )


def _redundant_over(metric: Metric, rows: np.ndarray, found: GenericRank, seed: int) -> list[int]:
    """Return the positions that are redundant for all the inputs among these rows together."""
    others = np.setdiff1d(np.arange(rows.shape[1]), metric.columns)
    data, point = np.unique(rows[:, others], axis=0), found.point[None]
    if len(data) == 1:
        return _redundant(metric, found.point, found.ranks.max())
    # Special weights, such as a scale of 0, can hide the inputs from a point of full rank.
    step = -(-len(data) // (len(metric.columns) + _SPARE_DATA_ROWS))
    some = DataMetric(metric, others, data[::step])
    found = search_generic_rank(some, point, spectra(some, point), seed)
    return _redundant(DataMetric(metric, others, data), found.point, found.ranks.max())


def _redundant(metric: Metric, point: np.ndarray, least_rank: int) -> list[int]:
    """Name none if the data is too large to check, since a single row may need a weight."""
    if not affordable(metric.work):
        return []
    matrix = metric.values(point[None])[0]
    return redundant_positions(matrix, max(least_rank, int(rank(descending_eigenvalues(matrix)))))


def _summarise(figures: dict[str, np.ndarray], counts: dict[str, np.ndarray]) -> dict[str, Any]:
    """Return medians, with quartiles and standard errors from order statistics."""
    ordered = {name: np.sort(figure).tolist() for name, figure in (figures | counts).items()}
    size = len(ordered["rank"])
    # The number of samples below the true median is binomial, with a deviation of √size / 2.
    outer = max(0, round((size - 1) / 2 - math.sqrt(size)))
    deviations = 2 * (size - 1 - 2 * outer) / math.sqrt(size)
    summary: dict[str, Any] = {name: ordered[name][(size - 1) // 2] for name in counts}
    summary |= {"quartiles": {}, "stderr": {}}
    for name in figures:
        row = ordered[name]
        summary[name] = (row[(size - 1) // 2] + row[size // 2]) / 2
        summary["quartiles"][name] = row[size // 4], row[-1 - size // 4]
        width = row[-1 - outer] - row[outer] if row[outer] != row[-1 - outer] else 0.0
        summary["stderr"][name] = width / deviations if size >= _FEWEST_SAMPLES else math.inf
    return summary
