"""The one place that chooses a simulator."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from .._ir import Operator, Program, as_paulis
from .._noise import NoiseSource, noise_source
from .._util.limits import MAX_QUBITS, OPERATIONS_PER_SECOND, affordable, memory_limit, require_work
from ..errors import InputError, LimitError
from ..typing import NoiseLike
from .density.simulator import DensitySimulator
from .propagation.simulator import PropagatedExpectations, PropagationSimulator
from .protocol import Estimate, Estimates, Expectations, Simulator, Tolerances
from .statevector.simulator import StatevectorSimulator

_QUICK = 0.2 * OPERATIONS_PER_SECOND
"""An exact method does this much work before an approximate one is tried."""
_TRIAL_SHARE = 1 / 3
"""Propagation may use this share of what the exact method would have cost so far."""


def simulator(program: Program, noise: NoiseLike | NoiseSource | None = None) -> Simulator:
    """Return the exact simulator for a program, with or without noise."""
    if noise is None:
        return StatevectorSimulator(program)
    return DensitySimulator(program, noise_source(noise))


@lru_cache(maxsize=4)
def _propagation(program: Program, noise: NoiseSource | None) -> PropagationSimulator:
    """Placing the channels of a wide circuit takes a second, so observables share that work."""
    return PropagationSimulator(program, noise)


class CheapestExpectations(Estimates):
    """Expectation values at any width, by the cheapest method that meets a tolerance.

    Keep one for as long as the circuit is evaluated: it keeps what it has recorded, and records
    again when the rows have moved away. What propagation costs is known only afterwards, so it is
    tried with a share of the exact method's cost, and again whenever that share has doubled. The
    same calls in the same order give the same results.

    Args:
        program: A whole program, as `lower` gives it.
        observables: On the program's wires.
        noise: Of a device, for whose instruction set the circuit is written.
        tolerance: The absolute error to aim for, for all observables or for each. By default it is
            a thousandth of the sum of an observable's absolute coefficients. 0 means exact, and
            infinity that the observable only comes along.
        method: "auto", "statevector", "density-matrix" or "propagation".
    """

    def __init__(
        self,
        program: Program,
        observables: Sequence[Operator],
        noise: NoiseLike | NoiseSource | None = None,
        tolerance: Tolerances = None,
        method: str = "auto",
    ) -> None:
        if noise is not None or method == "density-matrix":
            observables = [as_paulis(observable) for observable in observables]
        self._program, self._observables, self._tolerance = program, observables, tolerance
        self._noise = None if noise is None else noise_source(noise)
        self.count = len(observables)
        # A statevector takes projectors as they are, where propagation would have to expand them.
        self._is_free = method == "auto" and all(isinstance(o, SparsePauliOp) for o in observables)
        self._exact_method = "statevector" if noise is None else "density-matrix"
        self._exact: Expectations | None = None
        self._exact_cost = self._exact_spent = self._failed_with = 0.0
        if method == "density-matrix":
            self._exact_method = method
            self._exact = DensitySimulator(program, self._noise).expectations(observables)
        elif method == "statevector":
            if noise is not None:
                raise InputError(
                    'A statevector holds no noise: use method="density-matrix" or "propagation".'
                )
            self._exact = simulator(program).expectations(observables)
        elif method == "auto" and not (self._is_free and self._is_too_wide()):
            with suppress(LimitError):
                exact = simulator(program, self._noise).expectations(observables)
                self._exact = exact if exact.size <= memory_limit() else None
        self.method = self._exact_method if self._exact else "propagation"

    @cached_property
    def _propagated(self) -> PropagatedExpectations:
        propagation = _propagation(self._program, self._noise)
        return propagation.expectations(self._observables, self._tolerance)

    def _is_too_wide(self) -> bool:
        """Whether some term's own cone is too wide. Propagation finds that out much sooner."""
        if self._noise is not None or self._program.simulated_qubits <= MAX_QUBITS:
            return False
        with suppress(LimitError):
            terms = self._propagated.recorder.terms
            return any(terms.cone(term).qubits > MAX_QUBITS for term in range(len(terms)))
        return False

    @property
    def _current(self) -> Expectations:
        return self._exact if self._exact and self.method != "propagation" else self._propagated

    @property
    def work(self) -> float:  # type: ignore[override]
        return self._current.work

    @property
    def size(self) -> float:  # type: ignore[override]
        return self._current.size

    @property
    def spent(self) -> float:
        """The operations of all calls so far."""
        propagated = self._propagated.recorder.spent if "_propagated" in vars(self) else 0.0
        return self._exact_spent + propagated

    def estimate(
        self, rows: np.ndarray, weights: np.ndarray | None = None, *, errors: bool = True
    ) -> Estimate:
        if self._exact is None:
            return self._propagated.estimate(rows, weights, errors=errors)
        cost = len(rows) * self._exact.work / (3 if weights is None else 1)
        self._exact_cost += cost
        if self._is_free and (self._exact_cost > _QUICK or cost > affordable(1)):
            with suppress(LimitError):
                if estimate := self._try_propagation(rows, weights, errors, cost):
                    self.method = "propagation"
                    return estimate
        require_work(cost, "An expectation value")
        self._exact_spent += cost
        self.method = self._exact_method
        zeros = np.zeros((len(rows), self.count)) if errors else None
        if weights is None:
            return Estimate(self._exact.values(rows), zeros, None)
        values, gradients = self._exact.values_and_gradients(rows, weights)
        return Estimate(values, zeros, gradients)

    def _try_propagation(
        self, rows: np.ndarray, weights: np.ndarray | None, errors: bool, exact_cost: float
    ) -> Estimate | None:
        propagated = self._propagated
        if exact_cost > affordable(1):
            return propagated.estimate(rows, weights, errors=errors)
        effort = _TRIAL_SHARE * self._exact_cost - propagated.recorder.spent
        if effort < 2 * max(self._failed_with, propagated.recorder.terms.setup_work):
            return None
        self._failed_with = effort
        estimate = propagated.within(effort, rows, weights, errors, strict=True)
        self._failed_with = 0.0
        return estimate
