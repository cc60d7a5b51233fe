"""A family of problems: one observable for each row of features."""

from collections.abc import Callable

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from .._ir import Program, wire_observable
from .._sim import simulator
from ..errors import InputError
from ..typing import ObservableLike


class Family:
    """The energies of the members, as weighted sums over the Pauli strings that any of them has.

    Attributes:
        scale: The members' mean √Σc² without the identity, which makes a loss free of units.
    """

    def __init__(
        self, program: Program, observable: Callable[[np.ndarray], ObservableLike], rows: np.ndarray
    ) -> None:
        if not callable(observable):
            raise InputError(
                "observable must be a function from one row of X to an observable, "
                f"not a {type(observable).__name__}."
            )
        members = [_member(program, observable(row.copy()), k) for k, row in enumerate(rows)]
        labels = list(dict.fromkeys(label for member in members for label in member))
        self._coefficients = np.array([[m.get(label, 0.0) for label in labels] for m in members])
        varying = [bool(label.strip("I")) for label in labels]
        self.scale = float(np.linalg.norm(self._coefficients[:, varying], axis=1).mean())
        if not self.scale:
            raise InputError("Every observable of the family is a constant.")
        self._strings = simulator(program).expectations(list(map(SparsePauliOp, labels)))
        self.work = self._strings.work

    def energies(self, members: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each member's energy at its row of parameters, and its gradient."""
        coefficients = self._coefficients[members]
        values, gradients = self._strings.values_and_gradients(rows, coefficients)
        return np.vecdot(values, coefficients), gradients


def _member(program: Program, observable: ObservableLike | None, index: int) -> dict[str, float]:
    if observable is None:
        raise InputError(f"The function gave no observable for row {index}.")
    try:
        operator = wire_observable(program, observable, "logical")
    except InputError as error:
        raise InputError(f"Row {index}: {error}") from error
    return dict(zip(operator.paulis.to_labels(), operator.coeffs.real, strict=True))
