"""An EstimatorV2 that returns what a noisy device would, at any width."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from qiskit.quantum_info import PauliList, SparseObservable

from .._ir import Program, as_paulis, lower
from .._noise import Mitigated, mitigated, noise_source
from .._sim import CheapestExpectations
from .._util.checks import check_tolerance
from ..typing import NoiseLike
from .compiled import KEPT_OBSERVABLE_SETS, CompiledCircuit, distinct_terms
from .estimator import LocalEstimator

if TYPE_CHECKING:
    from qiskit_ibm_runtime.options_models import EstimatorOptions

_MOST_SHOTS = 10**15
"""Stands in for endless shots, where an extrapolation needs weights."""


class NoisyEstimator(LocalEstimator):
    """Expectation values under a device's noise, for any code that takes an EstimatorV2.

    The values are those of `expectation(..., noise=noise)`, plus shot noise. `stds` holds the shot
    noise and the truncation error, added in quadrature. As on a device, circuits must be in its
    instruction set, observables belong to their wires, and a precision p means 1/p² shots. Each
    Pauli term gets shots of its own.

    Args:
        noise: A backend, or anything else that `expectation` takes as `noise`.
        shots: For each value, where neither the PUB nor `run` gives a precision. By default there
            is no shot noise.
        seed: Of the shots.
        options: The runtime's EstimatorOptions, or a dict of them, whose twirling and mitigation
            to model; `{}` is IBM's default. By default nothing is twirled or mitigated.
        tolerance: The truncation error to aim for, as in `expectation`.

    Raises:
        InputError: If an argument, a PUB or an option is not valid.
        LimitError: If a PUB would pass the limit on time or memory.

    Example:
        >>> from qiskit import QuantumCircuit
        >>> from qiskit_ibm_runtime.fake_provider import FakeManilaV2
        >>> circuit = QuantumCircuit(5)
        >>> _ = circuit.x(0)
        >>> result = NoisyEstimator(FakeManilaV2()).run([(circuit, "IIIIZ")]).result()
        >>> print(f"{result[0].data.evs:.1f}")
        -0.9
    """

    def __init__(
        self,
        noise: NoiseLike,
        *,
        shots: int | None = None,
        seed: int | np.random.Generator | None = None,
        options: EstimatorOptions | Mapping[str, object] | None = None,
        tolerance: float | None = None,
    ) -> None:
        super().__init__(shots=shots, seed=seed)
        self._source, self._options = noise_source(noise), copy.deepcopy(options)
        self._tolerance = check_tolerance(tolerance)
        self._circuits: weakref.WeakKeyDictionary[CompiledCircuit, _NoisyCircuit]
        self._circuits = weakref.WeakKeyDictionary()

    def reseeded(self, seed: int | np.random.Generator | None) -> NoisyEstimator:
        """Return an estimator with another seed, which shares what this one has worked out."""
        other = NoisyEstimator(
            self._source,  # type: ignore[arg-type]
            shots=self.shots,
            seed=seed,
            options=self._options,
            tolerance=self._tolerance,
        )
        other._circuits = self._circuits
        return other

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_circuits"}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__ = {**state, "_circuits": weakref.WeakKeyDictionary()}

    def _table(
        self,
        program: CompiledCircuit,
        observables: list[SparseObservable],
        rows: np.ndarray,
        precision: float,
    ) -> np.ndarray:
        if program not in self._circuits:
            circuit, options = program.circuit, self._options
            plain = Mitigated((self._source,), np.ones(circuit.num_qubits))
            run = plain if options is None else mitigated(circuit, self._source, options)
            self._circuits[program] = _NoisyCircuit(lower(circuit), run, self._tolerance)
        shots = math.ceil(max(precision, 1e-8) ** -2) if precision else self.shots
        return self._circuits[program].terms(observables).measure(rows, shots, self._rng)


class _NoisyCircuit:
    """A circuit under one kind of run, with the observables that were last asked of it."""

    def __init__(self, program: Program, run: Mitigated, tolerance: float | None) -> None:
        self.program, self.run, self.tolerance = program, run, tolerance
        self._recent: list[tuple[list[SparseObservable], _NoisyTerms]] = []

    def terms(self, observables: list[SparseObservable]) -> _NoisyTerms:
        for known, terms in self._recent:
            if known == observables:
                return terms
        terms = _NoisyTerms(self.program, self.run, observables, self.tolerance)
        entry = [observable.copy() for observable in observables], terms
        self._recent = [entry, *self._recent[: KEPT_OBSERVABLE_SETS - 1]]
        return terms


class _NoisyTerms:
    """The Pauli terms of some observables, under each of a run's levels of noise."""

    def __init__(
        self,
        program: Program,
        run: Mitigated,
        observables: list[SparseObservable],
        tolerance: float | None,
    ) -> None:
        operators = [as_paulis(observable) for observable in observables]
        terms, self._coefficients = distinct_terms(operators)
        self._run, self._paulis = run, PauliList([term.paulis[0] for term in terms])
        # Shots are drawn for the terms, but only their sums have to meet the tolerance.
        tolerances = [tolerance] * len(operators) + [math.inf] * len(terms)
        self._evaluators = [
            CheapestExpectations(program, [*operators, *terms], source, tolerances)
            for source in run.sources
        ]

    def measure(self, rows: np.ndarray, shots: int | None, rng: np.random.Generator) -> np.ndarray:
        """Values and standard errors, stacked: (2, rows, observables)."""
        run, coefficients = self._run, self._coefficients
        count = coefficients.shape[0]
        estimates = [evaluator.estimate(rows) for evaluator in self._evaluators]
        means = np.array([estimate.values[:, count:] for estimate in estimates])
        truncation = np.max([np.asarray(each.errors)[:, :count] for each in estimates], axis=0)
        drawn = run.variances(means, self._paulis, shots or _MOST_SHOTS)
        if shots is not None:
            gains, taken = run.gains(self._paulis), min(round(shots * run.repeats), _MOST_SHOTS)
            plus = rng.binomial(taken, np.clip((1 + means / gains) / 2, 0, 1))
            means = gains * (2 * plus / taken - 1)
        combined, variances = run.combine(means, drawn)
        before, after = (coefficients.power(2) @ v.T for v in (drawn.mean(axis=0), variances))
        # An extrapolation amplifies the truncation error as it does the shot noise.
        amplified = np.divide(after, before, out=np.ones_like(after), where=before > 0).clip(1)
        total = after * (shots is not None) + amplified * truncation.T**2
        return np.array([(coefficients @ combined.T).T, np.sqrt(total).T])
