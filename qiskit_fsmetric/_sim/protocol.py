"""What every simulator offers. An exact evaluator states its cost before any work is done."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .._ir import Operator, Program, parameter_layers
from .._util.limits import require_memory
from ..errors import LimitError
from ..typing import Approximation

PairedRows = Callable[[int, int], np.ndarray]
"""From a range of pairs to the rows of their first members, followed by those of the second."""
Tolerances = float | Sequence[float | None] | None
"""The absolute error to aim for, in all observables or in each. None leaves it to the method."""


class Costed(Protocol):
    work: float
    """Operations for one row of values."""
    size: float
    """Bytes of working memory for one row."""


class Expectations(Costed, Protocol):
    """Observables on a program's wires, ready to be evaluated on rows of parameter values."""

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the expectation values, (rows, observables)."""

    def values_and_gradients(
        self, rows: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, and the gradient of Σ_k weights[row, k]·⟨O_k⟩ by every parameter."""

    def gradients(self, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return self.values_and_gradients(rows, weights)[1]


class Estimate(NamedTuple):
    values: np.ndarray
    """(rows, observables)."""
    errors: np.ndarray | None
    """Of the same shape, if asked for. Twice an error covers the true value."""
    gradients: np.ndarray | None
    """(rows, parameters), if weights were given."""


class Estimates(Expectations, Protocol):
    """Expectations that may be approximate. `work` is known only roughly before the first call."""

    method: str
    """The method of the last call."""
    count: int
    """The number of observables."""

    def estimate(
        self, rows: np.ndarray, weights: np.ndarray | None = None, *, errors: bool = True
    ) -> Estimate:
        """Return values and errors and, given weights (rows, observables), their sum's gradient."""

    def values(self, rows: np.ndarray) -> np.ndarray:
        return self.estimate(rows, errors=False).values

    def values_and_gradients(
        self, rows: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = np.broadcast_to(1.0 if weights is None else weights, (len(rows), self.count))
        values, _, gradients = self.estimate(rows, weights, errors=False)
        return values, np.asarray(gradients)


class Metric(Costed, Protocol):
    """The metric by the parameters in `columns`. An approximation zeroes all but its blocks."""

    program: Program
    columns: np.ndarray

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the metrics, (rows, W, W)."""


class Simulator(Protocol):
    """One way to simulate one program. What it cannot give, it refuses with a LimitError."""

    def expectations(self, observables: Sequence[Operator]) -> Expectations:
        raise LimitError("This simulation method gives no expectation values.")

    def metric(self, columns: np.ndarray, approx: Approximation = "full") -> Metric:
        raise LimitError("This simulation method gives no metric.")

    def overlaps(self, paired_rows: PairedRows, pairs: int) -> np.ndarray:
        """Return Tr(ρσ) of the logical qubits, for each pair of rows."""
        raise LimitError("This simulation method gives no overlaps.")


def metric_blocks(program: Program, columns: np.ndarray, approx: str) -> list[list[int]]:
    """Return the positions in `columns` whose entries an approximation keeps."""
    require_memory(24 * len(columns) ** 2, f"The metric of {len(columns):,} parameters")
    if approx == "block-diag":
        return parameter_layers(program.circuit, [program.parameters[c] for c in columns])
    positions = range(len(columns))
    return [list(positions)] if approx == "full" else [[position] for position in positions]
