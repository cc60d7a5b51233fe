"""What the parameter-shift rule measures for a gradient, and how noisy that is.

A derivative is Σₖ sₖ·(E(φₖ + π/2) − E(φₖ − π/2)) / 2, over the K rotations that the parameter has,
with the slopes sₖ. Each E takes B measurement bases, whose single-shot variances add up to V. With
N shots spread evenly over the 2·K·B circuits, the derivative's variance is K·B·Σsₖ²·V / N.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from functools import cached_property

import numpy as np
import rustworkx as rx
from qiskit.quantum_info import PauliList, SparsePauliOp

from ..._ir import Operator, Program, support
from ..._util.limits import affordable
from ...errors import LimitError
from ..sampling import SHIFTS, Sampler
from .problem import VarianceProblem
from .projector_problem import ProjectorProblem

_MOST_ROWS, _FEWEST_ROWS = 256, 8
_MOST_TERMS_TO_COLOUR = 1500
_NARROW = 12  # Up to this many qubits, one statevector serves all terms.
_WORK_PER_STRING, _WORK_PER_CONE_STEP = 1e5, 2e3  # of preparing one, in rotations of one amplitude
_UNNOTICED_WORK = 1e8


class ShiftRule:
    """The shifted circuits and measurement bases of the derivatives that `live` marks."""

    def __init__(self, problem: VarianceProblem, live: np.ndarray) -> None:
        self._problem, operator = problem, problem.operator
        acting = (operator.paulis.x | operator.paulis.z).any(axis=1) & (operator.coeffs != 0)
        self._operator, self._places = operator[acting], np.cumsum(acting) - 1
        self._rotations, columns, squared_slopes = problem.slopes
        counted = np.isin(columns, problem.columns[live])
        self._rotations, columns = self._rotations[counted], columns[counted]
        self._gains = np.bincount(columns)[columns] * squared_slopes.mean(axis=0)[counted]

    @cached_property
    def _basis_of_term(self) -> np.ndarray:
        return _measurement_bases(self._operator.paulis)

    @property
    def bases(self) -> int:
        return int(self._basis_of_term.max(initial=0)) + 1

    @property
    def circuits(self) -> int:
        """The circuits that one whole gradient takes."""
        return 2 * len(np.unique(self._rotations)) * self.bases

    @property
    def mixed_variance(self) -> float:
        """V in the maximally mixed state, Σc²."""
        return float((self._operator.coeffs.real**2).sum())

    def noise(self, shot_variance: float) -> float:
        """The variances of all derivatives added up, if each gets one shot."""
        return float(self._gains.sum()) * self.bases * shot_variance

    def uniform_variance(self, polarisation: float) -> float:
        """V at independent, uniform angles, where the mean of ⟨P⟩² over the terms is known."""
        together: defaultdict[tuple[int, int], float] = defaultdict(float)
        for index, group in enumerate(self._problem.groups):
            for term in group:
                together[index, self._basis_of_term[self._places[term.label]]] += term.coefficient
        grouped = sum(term.coefficient**2 for group in self._problem.groups for term in group)
        varying = sum(coefficient**2 for coefficient in together.values()) * (1 - polarisation)
        return max(self.mixed_variance - grouped + varying, 0.0)

    def sampled_variance(self, work: float) -> float:
        """Estimate V at the shifted points, without device noise, within about so much work.

        Correlations between terms are left out if they cost more, and Σc² is the last resort.
        """
        work = max(work, _UNNOTICED_WORK)
        if isinstance(self._problem, ProjectorProblem):
            with contextlib.suppress(LimitError):
                values = self._shifted_values(self._problem.terms_and_squares(), 2 * work)
                terms, squares = np.split(values, 2, axis=1)
                return float((squares - terms**2).sum(axis=1).mean())
        elif self._gains.any():
            for first, second in (self._correlated_pairs(work), np.zeros((2, 0), np.intp)):
                with contextlib.suppress(LimitError):
                    return self._variance_with(first, second, work)
        return self.mixed_variance

    def _correlated_pairs(self, work: float) -> np.ndarray:
        """The pairs of terms that share their shots and some qubit's past, or none if too many."""
        program, basis, none = self._problem.program, self._basis_of_term, np.zeros((2, 0), np.intp)
        is_wide = program.simulated_qubits > _NARROW
        each = _WORK_PER_STRING + is_wide * _WORK_PER_CONE_STEP * len(program.paulis)
        if not 1 < len(basis) <= min(work / each, _MOST_TERMS_TO_COLOUR):
            return none
        pairs = np.argwhere(np.triu(basis[:, None] == basis, 1))
        if is_wide:
            pasts = [
                support([term, *(program.paulis[k] for k in program.light_cone([term]))])
                for term, _ in program.pull_back(self._operator)
            ]
            pairs = pairs[[bool(pasts[i] & pasts[j]) for i, j in pairs.tolist()]]
        return pairs.T if len(pairs) * each <= work else none

    def _variance_with(self, first: np.ndarray, second: np.ndarray, work: float) -> float:
        operator = self._operator
        paulis, coefficients = operator.paulis, operator.coeffs.real
        if len(operator) * _WORK_PER_STRING > 10 * work:
            raise LimitError("The observable has too many terms.")
        observables = list(operator)
        if len(first):
            # Terms of one basis agree wherever both act, so their product has no phase.
            z, x = paulis.z[first] ^ paulis.z[second], paulis.x[first] ^ paulis.x[second]
            weights = 2 * coefficients[first] * coefficients[second]
            observables.append(SparsePauliOp(PauliList.from_symplectic(z, x), weights))
        values = self._shifted_values(observables, work)
        terms, products = values[:, : len(operator)], values[:, len(operator) :].sum(axis=1)
        covariances = products - 2 * (terms[:, first] * terms[:, second]).sum(axis=1)
        return max(self.mixed_variance + float((covariances - (terms**2).sum(axis=1)).mean()), 0.0)

    def _shifted_values(self, observables: list[Operator], work: float) -> np.ndarray:
        problem = self._problem
        expectations = problem.expectation(observables)
        count = min(_MOST_ROWS, int(work / expectations.work), affordable(expectations.work))
        count -= count % 2
        if count < _FEWEST_ROWS:
            raise LimitError("The shot variance takes too much work.")
        # Each rotation is shifted as often as its noise counts, in turn up and down.
        marks = (np.arange(count) // 2 + 0.5) / (count // 2) * self._gains.sum()
        shifted = self._rotations[np.searchsorted(np.cumsum(self._gains), marks)]
        angles = problem.program.angles.evaluate(problem.sampler.rows(0, count, SHIFTS))
        angles[np.arange(count), shifted] += np.pi / 2 * (-1) ** np.arange(count)
        return expectations.values(angles)


def gradient_cost(
    program: Program, operator: SparsePauliOp, columns: np.ndarray
) -> tuple[int, float]:
    """Return the circuits of one gradient, and the shots that resolve derivatives of a summed
    mean square of 1, at the shot noise of a mixed state. Nothing is simulated."""
    problem = VarianceProblem.of(program, operator, columns, Sampler(program.parameters, None, 0))
    rule = ShiftRule(problem, problem.possible[0])
    return rule.circuits, rule.noise(rule.mixed_variance)


def _measurement_bases(paulis: PauliList) -> np.ndarray:
    """Number the terms' bases, as an Estimator groups those that commute qubit by qubit."""
    letters = paulis.x + 2 * paulis.z.astype(np.uint8)
    # Only the qubits that are measured along several axes matter.
    contested = ((letters != letters.max(axis=0, initial=0)) & (letters > 0)).any(axis=0)
    letters = letters[:, contested]
    basis_of = np.zeros(len(paulis), np.intp)
    if contested.any() and len(paulis) <= _MOST_TERMS_TO_COLOUR:
        short = PauliList.from_symplectic(letters > 1, letters % 2)
        colours = rx.graph_greedy_color(short.noncommutation_graph(qubit_wise=True))
        basis_of[list(colours)] = list(colours.values())
    elif contested.any():
        # The graph would take too much memory: each term joins the first basis that suits it.
        bases, used = np.zeros_like(letters), 0
        for term in np.argsort(-(letters > 0).sum(axis=1), kind="stable"):
            open_bases, own = bases[: used + 1], letters[term]
            basis_of[term] = (open_bases * own * (open_bases ^ own)).any(axis=1).argmin()
            bases[basis_of[term]] |= own
            used = max(used, basis_of[term] + 1)
    return basis_of
