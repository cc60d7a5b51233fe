"""What can be said about a gradient's variance before any sample is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from ..._ir import Operator, Program, Term, interfering, reachable, varying_terms
from ..._noise import NoiseSource, Sites
from ..._sim import Culprit, Expectations, Gradients, culprits, path_obstacle, simulator
from ...errors import LimitError
from ..sampling import Sampler

# A derivative below this share of the observable's size is rounding error.
_ROUNDING = 1e-13

# Error bars take the sixth power of a gradient, which must fit a double.
_LARGEST_COEFFICIENT = 1e40

_ROWS_FOR_SLOPES = 256


@dataclass(frozen=True, eq=False)
class VarianceProblem:
    """An observable's terms, and the rotations and parameters that may affect them."""

    program: Program
    operator: SparsePauliOp
    columns: np.ndarray
    sampler: Sampler
    sites: Sites | None
    terms: list[Term]
    rotations: list[int]
    possible: np.ndarray
    """Rows (ideal,) or (ideal, noisy): False where a derivative is provably zero."""
    noise: NoiseSource | None = field(default=None, kw_only=True)
    """The full model, of which `sites` holds the Pauli part."""
    drifts: np.ndarray = field(default_factory=lambda: np.zeros(0), kw_only=True)
    """The size of the drift that each site leaves out."""

    @classmethod
    def of(
        cls,
        program: Program,
        operator: SparsePauliOp,
        columns: np.ndarray,
        sampler: Sampler,
        sites: Sites | None = None,
    ) -> VarianceProblem:
        """Drop constant terms, and rotations that provably have no effect."""
        terms = varying_terms(program, operator)
        largest = max((abs(term.coefficient) for term in terms), default=1.0)
        if not 1 / _LARGEST_COEFFICIENT <= largest <= _LARGEST_COEFFICIENT:
            raise LimitError(
                f"The observable's coefficients reach {largest:.3g}. Rescale it to between "
                f"{1 / _LARGEST_COEFFICIENT:g} and {_LARGEST_COEFFICIENT:g}."
            )
        rotations = [reachable(program.paulis, terms)]
        if sites is not None:
            erased = sites.erased()
            rotations.append(reachable(program.paulis, terms, erased) if erased else rotations[0])
        possible = np.zeros((len(rotations), len(program.parameters)), bool)
        for row, reached in zip(possible, rotations, strict=True):
            row[[column for k in reached for column in program.angles.columns(k)]] = True
        return cls(
            program, operator, columns, sampler, sites, terms, rotations[0], possible[:, columns]
        )

    @cached_property
    def rounding(self) -> np.ndarray:
        """The size up to which each computed derivative counts as zero."""
        angles = self.program.angles
        slopes = np.ones(angles.num_parameters + len(angles.expressions))
        for rotation in self.rotations:
            for source, slope in angles.terms[rotation]:
                slopes[source] = max(slopes[source], abs(slope))
        return _ROUNDING * sum(abs(term.coefficient) for term in self.terms) * slopes[self.columns]

    @cached_property
    def groups(self) -> list[list[Term]]:
        """The terms, grouped so that those of a group are one function of the angles."""
        return interfering(self.terms, [self.program.paulis[k] for k in self.rotations])

    @cached_property
    def culprits(self) -> tuple[list[Culprit], np.ndarray]:
        """The sources of noise, and each site's place among them."""
        return culprits(self.sites.channels if self.sites else ())

    @cached_property
    def suits_paths(self) -> bool:
        trainable, is_uniform = set(self.columns.tolist()), self.sampler.is_uniform
        return not path_obstacle(self.program, self.rotations, is_uniform, trainable)

    @cached_property
    def noise_only_shrinks(self) -> bool:
        """Whether the variance is a sum of squares over Pauli paths, each of which noise damps."""
        signs = ({term.coefficient > 0 for term in group} for group in self.groups)
        return self.suits_paths and not self.drifts.any() and all(len(s) == 1 for s in signs)

    @property
    def mixing(self) -> float:
        """How much tilted noise can turn into the varying terms, against their own size."""
        paulis = self.operator.paulis
        acting = self.operator.coeffs.real[(paulis.x | paulis.z).any(axis=1)]
        varying = np.linalg.norm([term.coefficient for term in self.terms])
        return float(np.linalg.norm(acting) / varying) if len(acting) > 1 else 0.0

    @cached_property
    def slopes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs of a rotation and a trainable column, and their squared slopes by sample."""
        angles, trainable = self.program.angles, set(self.columns.tolist())
        pairs = [(k, c) for k in self.rotations for c in sorted(trainable & {*angles.columns(k)})]
        rotations, columns = np.array(pairs, np.intp).reshape(-1, 2).T
        rows = self.sampler.rows(0, 1 if angles.is_affine else _ROWS_FOR_SLOPES)
        return rotations, columns, angles.slopes(rows, rotations, columns) ** 2

    @cached_property
    def largest_norm(self) -> float:
        """A bound on the squared norm of the gradient, at any angles."""
        _, columns, squared_slopes = self.slopes
        steepest = np.bincount(columns, np.sqrt(squared_slopes.max(axis=0)))
        return float(steepest @ steepest) * sum(abs(term.coefficient) for term in self.terms) ** 2

    @property
    def varying_part(self) -> Operator:
        return self.operator[[term.label for term in self.terms]]

    def expectation(self, by_angle: Sequence[Operator] = ()) -> Expectations:
        """The engine for the ideal value, without constant terms and idle rotations.

        Given other observables, it is for those, as functions of all the rotations' angles.
        """
        program = self.program.by_angle() if by_angle else self.program.select(self.rotations)
        return simulator(program).expectations(by_angle or [self.varying_part])

    def live_at_random(self, expectation: Gradients) -> np.ndarray:
        """Which derivatives are not zero at a few points with generic trainable values."""
        rows = self.sampler.rows(0, 8).copy()
        rows[:, self.columns] = np.random.default_rng(0).uniform(
            0, 2 * np.pi, (8, len(self.columns))
        )
        return np.abs(expectation.gradients(rows)[:, self.columns]).max(axis=0) > self.rounding
