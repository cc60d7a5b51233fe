"""A gradient's variance for projectors that are too long to expand into Pauli strings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from ..._ir import Operator, Program, Term
from ..sampling import Sampler
from .problem import VarianceProblem

_AXES = str.maketrans("01+-rl", "ZZXXYY")


@dataclass(frozen=True, eq=False)
class ProjectorProblem(VarianceProblem):
    """For states alone. In `operator`, each projector stands as the Pauli that measures it, which
    has the same bases and at least its norm."""

    whole: SparseObservable

    @classmethod
    def of_projectors(
        cls, program: Program, whole: SparseObservable, columns: np.ndarray, sampler: Sampler
    ) -> ProjectorProblem:
        listed = [(s.translate(_AXES), wires, c) for s, wires, c in whole.to_sparse_list() if c]
        operator = SparsePauliOp.from_sparse_list(listed, program.num_wires)
        factors = {pair for axes, wires, _ in listed for pair in zip(axes, wires, strict=True)}
        singles = SparsePauliOp.from_sparse_list(
            [(a, [w], 1) for a, w in factors], program.num_wires
        )
        rotations = program.light_cone(pauli for pauli, _ in program.pull_back(singles))
        possible = np.isin(columns, [c for k in rotations for c in program.angles.columns(k)])
        terms = [
            Term(*pauli, coefficient, label)
            for label, (pauli, coefficient) in enumerate(program.pull_back(operator))
            if listed[label][0]
        ]
        return cls(
            program, operator, columns, sampler, None, terms, rotations, possible[None], whole
        )

    @property
    def noise_only_shrinks(self) -> bool:
        return False

    @property
    def varying_part(self) -> Operator:
        return self.whole

    def terms_and_squares(self) -> list[Operator]:
        """Each term, and then the square of each, which is its projectors alone."""
        terms = [SparseObservable.from_terms([term]) for term in self.whole]
        squares = []
        for letters, wires, coefficient in self.whole.to_sparse_list():
            kept = [k for k, letter in enumerate(letters) if letter not in "XYZ"]
            square = "".join(letters[k] for k in kept), [wires[k] for k in kept], coefficient**2
            squares.append(SparseObservable.from_sparse_list([square], self.whole.num_qubits))
        return [*terms, *squares]
