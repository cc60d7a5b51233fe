"""The metric of a model with data: its mean over the rows.

One row of a one-qubit model has a metric of rank 2, however many weights there are. A change of
the weights does nothing only if it does nothing for every row, which is the mean's null space.
"""

import numpy as np

from .._ir import Program, parameter_rows
from .._sim import Metric
from ..typing import ValuesLike

_BYTES_AT_ONCE = 1 << 26


class DataMetric(Metric):
    """Averages a metric over `data`, whose rows replace the values in `input_columns`."""

    def __init__(self, metric: Metric, input_columns: np.ndarray, data: np.ndarray) -> None:
        self.program, self.columns = metric.program, metric.columns
        self._metric, self._input_columns, self._data = metric, input_columns, data
        self._batch = min(max(_BYTES_AT_ONCE // (8 * len(self.columns) ** 2), 1), len(data))
        self.work = metric.work * len(data)
        self.size = metric.size + 16 * self._batch * len(self.columns) ** 2

    def values(self, rows: np.ndarray) -> np.ndarray:
        means = np.zeros((len(rows), len(self.columns), len(self.columns)))
        for mean, row in zip(means, rows, strict=True):
            for start in range(0, len(self._data), self._batch):
                data = self._data[start : start + self._batch]
                points = np.tile(row, (len(data), 1))
                points[:, self._input_columns] = data
                mean += self._metric.values(points).sum(axis=0) / len(self._data)
        return means


def rows_without_inputs(
    program: Program, input_columns: np.ndarray, values: ValuesLike
) -> tuple[np.ndarray, tuple[int, ...]]:
    """Read values for the circuit's other parameters, as whole rows and their leading shape."""
    present = set(program.circuit.parameters)
    others = np.setdiff1d(np.arange(len(program.parameters)), input_columns).tolist()
    others = [column for column in others if program.parameters[column] in present]
    given, shape = parameter_rows([program.parameters[column] for column in others], values)
    rows = np.zeros((len(given), len(program.parameters)))
    rows[:, others] = given
    return rows, shape
