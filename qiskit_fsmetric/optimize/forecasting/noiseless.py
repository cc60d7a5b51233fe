"""What the ansatz can do on a perfect device."""

import numpy as np
from qiskit.quantum_info import PauliList, SparsePauliOp
from scipy import optimize
from scipy.sparse.linalg import eigsh

from ..._ir import Program
from ..._util.limits import OPERATIONS_PER_SECOND
from ...errors import LimitError
from ...execution import cheapest, varies
from ..slopes import local_frequencies

WORST_ERROR = 0.02
"""Of a simulated value, as a share of the sum of the observable's absolute coefficients."""
_DIAGONALISED_QUBITS, _DENSE_QUBITS = 14, 8
_ITERATIONS, _FIRST_MOVE = 300, 0.3
_DESCENT_WORK = 5 * OPERATIONS_PER_SECOND
_QUICK_CALL = 2e-3 * OPERATIONS_PER_SECOND
_CALL = 3e-4 * OPERATIONS_PER_SECOND


class Noiseless:
    """Noiseless values, and the lowest that any call has met.

    Attributes:
        constant: The observable's multiple of the identity.
        size: The sum of its other coefficients' sizes.
        norm: The root of the sum of their squares.
    """

    def __init__(self, program: Program, observable: SparsePauliOp) -> None:
        self._program, self._observable, self._calls = program, observable, 0
        self._expectations = cheapest(program, observable)
        weights = observable.coeffs.real * varies(observable)
        self.constant = float((observable.coeffs.real - weights).sum())
        self.size, self.norm = float(np.abs(weights).sum()), float(np.linalg.norm(weights))
        self.best, self.best_point = np.inf, np.zeros(len(program.parameters))

    @property
    def _spent(self) -> float:
        return self._expectations.spent + self._calls * _CALL

    @property
    def is_quick(self) -> bool:
        """Whether thousands of further gradients can be afforded."""
        return self._expectations.spent <= _QUICK_CALL * self._calls

    def values(self, rows: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the values and their largest truncation error."""
        table, errors, _ = self._expectations.estimate(rows)
        values, error = table[:, 0], float(np.max(np.asarray(errors)))
        self.require_accurate(error, "Without noise")
        if values.min() < self.best:
            self.best, self.best_point = float(values.min()), rows[values.argmin()].copy()
        return values, error

    def require_accurate(self, error: float, condition: str) -> None:
        if error > WORST_ERROR * self.size:
            raise LimitError(
                f"{condition}, the circuit is too wide for an exact method, and at these angles "
                f"Pauli propagation leaves an error of {error:.2g}."
            )

    def slope(self, rows: np.ndarray) -> float:
        """Return the root mean square of the derivatives."""
        return float(np.sqrt(np.mean(self._expectations.gradients(rows) ** 2)))

    def descend(self, point: np.ndarray) -> float:
        """Return the value at the local minimum to which exact gradients lead."""
        deadline, scale = self._spent + _DESCENT_WORK, self.size
        units = _FIRST_MOVE / local_frequencies(self._program, point)

        def value_and_gradient(row: np.ndarray) -> tuple[float, np.ndarray]:
            self._calls += 1
            values, gradients = self._expectations.values_and_gradients(units * row[None])
            return (values[0, 0] - self.constant) / scale, units * gradients[0] / scale

        def watch(_: np.ndarray) -> None:
            if self._spent > deadline:
                raise StopIteration

        # A truncated value is not smooth enough for the last digits.
        precision = 1e-5 if self._expectations.method == "propagation" else 1e-10
        options = {"maxiter": _ITERATIONS, "ftol": precision, "gtol": 1e-7}
        result = optimize.minimize(
            value_and_gradient,
            point / units,
            jac=True,
            method="L-BFGS-B",
            callback=watch,
            options=options,
        )
        return float(self.values(units * result.x[None])[0][0])

    def ground(self) -> float | None:
        """Return the observable's lowest eigenvalue, if it acts on few enough qubits."""
        paulis = self._observable.paulis
        used = (paulis.x | paulis.z).any(axis=0)
        if not 0 < used.sum() <= _DIAGONALISED_QUBITS:
            return None
        narrow = PauliList.from_symplectic(paulis.z[:, used], paulis.x[:, used])
        matrix = SparsePauliOp(narrow, self._observable.coeffs).to_matrix(sparse=True)
        if not paulis.x.any():
            return float(matrix.diagonal().real.min())
        if used.sum() <= _DENSE_QUBITS:
            return float(np.linalg.eigvalsh(matrix.toarray())[0])
        guess = np.random.default_rng(0).normal(size=matrix.shape[0])
        return float(eigsh(matrix, 1, which="SA", v0=guess, tol=1e-10)[0][0])
