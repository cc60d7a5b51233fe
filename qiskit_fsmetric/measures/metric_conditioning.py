"""How well the Fubini-Study metric is conditioned."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from .._ir import circuit_rows
from .._sim import simulator
from .._util.checks import check_choice, check_count
from .._util.limits import require_memory, require_work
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
from .rank_search import DRAWS, redundant_positions, search_generic_rank
from .sampling import sampled_program
from .spectrum import LOG_KAPPA_CAP, is_degenerate, rank, spectra, spectral_figures, spectrum_work

DEFAULT_SAMPLES = 32

PerRow: TypeAlias = Any
"""A number, or an array with the leading shape of the values."""


@dataclass(frozen=True, eq=False, repr=False)
class Conditioning:
    """Spectral figures of the metric; equations are those of arXiv:2506.21940.

    Each figure is a number for one row of values, an array for many, and a median for samples.
    """

    log_kappa: PerRow
    """ln(λ_max / λ_r) at the generic rank r (Eq. 11). Infinite only at rank 0."""
    saturated: PerRow
    """λ_r is lost in rounding, so `log_kappa` is only the lower bound 29.9."""
    rank: PerRow
    generic_rank: PerRow
    """The rank at almost all weights, with the other parameters held."""
    lambda_min: PerRow
    """λ_r."""
    lambda_max: PerRow
    eigenvalues: np.ndarray
    """In descending order along the last axis."""
    spectral_entropy: PerRow
    """Eq. 13."""
    effective_dimension: PerRow
    """Eq. 14."""
    log_volume: PerRow
    """The logarithm of Eq. 15, over the r largest eigenvalues."""
    contraction: PerRow
    """ρ² of Eq. 19."""
    pac_bayes_ratio: PerRow
    """Tr g / λ_r, the surrogate of Eq. 28."""
    degenerate: PerRow
    """The paper's flag. A healthy circuit with many redundant parameters trips it too."""
    redundant: tuple[Parameter, ...]
    """Parameters that can all be fixed at once without lowering the generic rank."""
    parameters: tuple[Parameter, ...]
    approx: str
    seed: int
    samples: int | None = None
    """None if values were given."""
    distribution: str | None = None
    quartiles: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For samples: the spread of each figure, by name."""
    stderr: dict[str, float] = field(default_factory=dict)
    """For samples: the standard error of each median, by name. Infinite for too few samples."""

    stored_fields = (
        "log_kappa saturated rank generic_rank lambda_min lambda_max eigenvalues spectral_entropy "
        "effective_dimension log_volume contraction pac_bayes_ratio degenerate redundant "
        "parameters approx seed samples distribution quartiles stderr"
    )

    def __repr__(self) -> str:
        if np.ndim(self.log_kappa):
            return (
                f"Conditioning(median log κ {np.median(self.log_kappa):.2f} over "
                f"{np.size(self.log_kappa)} rows, {len(self.parameters)} parameters)"
            )
        text = f"≥ {LOG_KAPPA_CAP:.1f}" if self.saturated else f"= {self.log_kappa:.2f}"
        if not self.saturated and 0 < self.stderr.get("log_kappa", 0) < math.inf:
            text += f" ± {self.stderr['log_kappa']:.2f}"
        return (
            f"Conditioning(log κ {text}, rank {self.rank}, generic rank {self.generic_rank}, "
            f"{len(self.parameters)} parameters)"
        )


def conditioning(
    circuit: QuantumCircuit,
    values: ValuesLike | None = None,
    *,
    approx: Approximation = "full",
    samples: int = DEFAULT_SAMPLES,
    noise: NoiseLike | None = None,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
    seed: int | None = None,
) -> Conditioning:
    """Measure the spectrum of the metric, at given values or over samples.

    Args:
        circuit: A logical or transpiled circuit.
        values: An array (..., num_parameters) or a mapping by Parameter; by default, samples.
        approx: "full", "block-diag" or "diag", as in `metric_tensor`.
        samples: How many rows to draw if no values are given.
        noise: A backend or Target, for the Bures metric of the noisy state.
        wrt: The trainable parameters; by default all.
        inputs: The parameters that take data, as the opposite of `wrt`; with their data,
            `(parameters, rows)`.
        distribution: What the parameters are drawn from: "uniform" on [0, 2π), the default;
            "small"; `(low, high)`; or a mapping by Parameter.
        seed: Fixes the samples, and the random weights behind the generic rank.
    """
    check_choice("approx", approx, APPROXIMATIONS)
    samples = check_count("samples", samples)
    if values is not None and distribution is not None:
        raise InputError("Give values or a distribution to draw them from, not both.")
    program, columns, sampler = sampled_program(circuit, wrt, inputs, distribution, seed)
    if values is None:
        require_memory(48 * samples * len(program.parameters), f"Holding {samples:,} spectra")
        rows, shape = sampler.rows(0, samples), None
    else:
        rows, shape = circuit_rows(circuit, program, values)
    if not len(rows):
        raise InputError("values has no rows.")
    random = values is None and bool(sampler.is_uniform[columns].all())
    metric = simulator(program, noise).metric(columns, approx)
    require_work((len(rows) + 1 + DRAWS * (not random)) * spectrum_work(metric), "Conditioning")

    eigenvalues = spectra(metric, rows)
    generic, point = search_generic_rank(metric, rows, eigenvalues, sampler.seed, random)
    parameters = tuple(program.parameters[column] for column in columns)
    redundant = []
    if generic.max() < len(columns):
        redundant = redundant_positions(metric.values(point[None])[0], generic.max())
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
    )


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
        summary["stderr"][name] = width / deviations if size >= 4 else math.inf
    return summary
