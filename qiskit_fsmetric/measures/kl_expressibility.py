"""KL expressibility: how far a circuit's states are from Haar-random ones."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from qiskit.circuit import QuantumCircuit

from .._sim import simulator
from .._util.checks import check_count
from .._util.limits import require_memory, work_limit
from ..errors import InputError, LimitError, WorkLimitError
from ..typing import DistributionLike, InputsLike, NoiseLike, ParametersLike
from .haar import auto_bins, divergence, haar_floor
from .refinement import fitting_count
from .sampling import PAIR_PARTNERS, Sampler, sampled_program

_DEFAULT_PAIRS = (5000, 2000, 1000, 500, 200, 100, 50, 25)
_SCARCE_PAIRS = 200
_MAX_LOGICAL_QUBITS = 480
"""The square of the Haar dimension must fit a double."""


@dataclass(frozen=True, eq=False, repr=False)
class Expressibility:
    """The histogram of pair fidelities against Haar's (Eq. 17 of arXiv:2605.25552).

    Attributes:
        kl: The KL divergence from Haar-random states. Lower is more expressive.
        stderr: Its standard error. None where a few pairs dominate `kl`, so that none would hold.
        lower_bound: Given in place of `stderr`: a value that the true divergence exceeds.
        floor: What Haar states would score with as many pairs.
        fidelities: F = |⟨ψ(θ)|ψ(θ′)⟩|² of each pair, (pairs,).
        frame_potentials: The means of F, F², F³ and F⁴.
        frame_potential_stderrs: Their standard errors.
        num_qubits: The logical qubits, which set the Haar dimension.
        bins: The number of equal bins on [0, 1].
        pairs: The number of pairs of states.
        seed: The seed of the samples, which repeats the result.
        distribution: How the parameters were drawn, in words.
        bias: By about this much a histogram of so few pairs overstates the divergence.
    """

    kl: float
    stderr: float | None
    lower_bound: float | None
    floor: float
    fidelities: np.ndarray
    frame_potentials: np.ndarray
    frame_potential_stderrs: np.ndarray
    num_qubits: int
    bins: int
    pairs: int
    seed: int
    distribution: str
    bias: float = 0.0

    stored_fields = (
        "kl stderr lower_bound floor fidelities frame_potentials frame_potential_stderrs "
        "num_qubits bins pairs seed distribution bias"
    )

    @property
    def resembles_haar(self) -> bool:
        """Whether Haar states could have scored this `kl` with as many pairs."""
        return self.stderr is not None and self.kl - self.floor <= 3 * (self.stderr - self.bias / 2)

    def __repr__(self) -> str:
        if self.stderr is None:
            value = f"≥ {self.lower_bound:.3g}, estimate {self.kl:.3g}"
        else:
            value = f"= {self.kl:.4g} ± {self.stderr:.2g}"
        return f"Expressibility(KL {value}, floor {self.floor:.2g}, {self.pairs} pairs)"


def expressibility(
    circuit: QuantumCircuit,
    *,
    pairs: int | None = None,
    bins: int | Literal["auto"] = "auto",
    noise: NoiseLike | None = None,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
    seed: int | None = None,
) -> Expressibility:
    """Measure the KL divergence of the circuit's pair fidelities from those of Haar states.

    Args:
        circuit: A logical or transpiled circuit.
        pairs: How many pairs of states to draw. By default 5,000, or as many as take about ten
            seconds.
        bins: The number of equal bins on [0, 1]; "auto" is 75·2^max(0, n−4).
        noise: A backend or Target, for the overlap Tr(ρσ) of the noisy logical qubits.
        wrt: The trainable parameters; by default all. A pair shares the others.
        inputs: The parameters that take data, as the opposite of `wrt`; with their data,
            `(parameters, rows)`.
        distribution: What the parameters are drawn from: "uniform" on [0, 2π), the default;
            "small"; `(low, high)`; or a mapping by Parameter.
        seed: Fixes the samples.

    Returns:
        The divergence, with a standard error or a lower bound, and what Haar states would score.

    Raises:
        InputError: If an argument does not fit the circuit.
        LimitError: If the state is too wide, or the pairs would take too long.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> round(expressibility(real_amplitudes(1, reps=0), seed=0).kl, 1)
        0.2
    """
    pairs = None if pairs is None else check_count("pairs", pairs, minimum=2)
    program, columns, sampler = sampled_program(circuit, wrt, inputs, distribution, seed)
    num_qubits = len(program.logical_wires)
    if not 0 < num_qubits <= _MAX_LOGICAL_QUBITS:
        raise LimitError(
            f"Expressibility takes 1 to {_MAX_LOGICAL_QUBITS} qubits, not {num_qubits}."
        )
    if isinstance(bins, str) and bins != "auto":
        raise InputError(f'bins must be "auto" or a whole number, not {bins!r}.')
    bins = auto_bins(num_qubits) if isinstance(bins, str) else check_count("bins", bins)
    overlaps = partial(simulator(program, noise).overlaps, partial(paired_rows, sampler, columns))
    if pairs is not None:
        require_memory(48 * pairs, f"Holding {pairs:,} fidelities")
    fidelities = _as_many_as_fit(overlaps) if pairs is None else overlaps(pairs)
    pairs = len(fidelities)
    moments = [(power.mean(), power.std(ddof=1)) for power in (fidelities**t for t in range(1, 5))]
    means, deviations = np.array(moments).T
    return Expressibility(
        **divergence(fidelities, bins, num_qubits)._asdict(),
        floor=haar_floor(pairs, bins, num_qubits),
        fidelities=fidelities,
        frame_potentials=means,
        frame_potential_stderrs=deviations / math.sqrt(pairs),
        num_qubits=num_qubits,
        bins=bins,
        pairs=pairs,
        seed=sampler.seed,
        distribution=sampler.description,
    )


def _as_many_as_fit(overlaps: Callable[[int], np.ndarray]) -> np.ndarray:
    for pairs in _DEFAULT_PAIRS[:-1]:
        limit = fitting_count(1, scarce=pairs <= _SCARCE_PAIRS)
        with contextlib.suppress(WorkLimitError), work_limit(limit):
            return overlaps(pairs)
    return overlaps(_DEFAULT_PAIRS[-1])


def paired_rows(sampler: Sampler, columns: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return the first members of some pairs, then the second, which differ in `columns`."""
    first, second = sampler.rows(start, stop), sampler.rows(start, stop, PAIR_PARTNERS)
    if len(columns) < first.shape[1]:
        shared = np.ones(first.shape[1], bool)
        shared[columns] = False
        second[:, shared] = first[:, shared]
    return np.concatenate([first, second])
