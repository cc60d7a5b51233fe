"""A circuit whose parameters are split into data inputs and weights."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from .._util.checks import check_array
from ..errors import InputError
from ..typing import ParametersLike, ValuesLike
from .arguments import parameter_list, parameter_rows, unknown_parameter


class SplitCircuit:
    """Inputs in the order of the data's columns; weights in `circuit.parameters` order."""

    def __init__(self, circuit: QuantumCircuit, inputs: ParametersLike) -> None:
        if not isinstance(circuit, QuantumCircuit):
            raise InputError(f"Expected a QuantumCircuit, not {type(circuit).__name__}.")
        self.circuit = circuit.copy()
        self.inputs = tuple(parameter_list(inputs, "inputs"))
        column_of = {parameter: column for column, parameter in enumerate(circuit.parameters)}
        for parameter in self.inputs:
            if parameter not in column_of:
                raise unknown_parameter(parameter, column_of, "inputs")
        if len(set(self.inputs)) < len(self.inputs):
            raise InputError("inputs names a parameter twice.")
        self.input_columns = np.array([column_of.pop(p) for p in self.inputs], dtype=int)
        self.weights = tuple(column_of)
        self.weight_columns = np.array(list(column_of.values()), dtype=int)

    def rows(self, angles: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Join input angles and weights into whole rows, broadcasting their leading shapes."""
        shape = np.broadcast_shapes(angles.shape[:-1], weights.shape[:-1])
        rows = np.empty((*shape, len(self.inputs) + len(self.weights)))
        rows[..., self.input_columns] = angles
        rows[..., self.weight_columns] = weights
        return rows

    def task_values(self, task: ValuesLike | None) -> np.ndarray:
        """Return θ_task, one value for each weight, from an array, a mapping or None (zeros)."""
        if task is None:
            return np.zeros(len(self.weights))
        if isinstance(task, Mapping):
            task = self._by_name(task)
        values = check_array("task", task)
        if values.shape != (len(self.weights),):
            raise InputError(
                f"task must hold one value for each of the {len(self.weights)} weights, "
                f"but has the shape {values.shape}."
            )
        return values

    def match(
        self, parameters: Iterable[Parameter]
    ) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
        """Return another circuit's own inputs and weights in this one's order, matched by name."""
        own = {parameter.name: parameter for parameter in parameters}
        require_names(own, [parameter.name for parameter in self.inputs + self.weights])
        return tuple(own[p.name] for p in self.inputs), tuple(own[p.name] for p in self.weights)

    def _by_name(self, task: Mapping[ParametersLike, ArrayLike]) -> np.ndarray:
        # A loaded model has Parameters of its own, which equal the user's only in name.
        given = {parameter.name: parameter for parameter in parameter_list(task, "task")}
        rows, shape = parameter_rows([given.get(p.name, p) for p in self.weights], task)
        return rows.reshape(*shape, -1)


def require_names(found: Iterable[str], expected: Iterable[str]) -> None:
    """Refuse a circuit whose parameter names are not those of the model."""
    found, expected = set(found), set(expected)
    problems = [
        f"{text} {_listing(sorted(names))}"
        for text, names in (("lacks", expected - found), ("has the unknown", found - expected))
        if names
    ]
    if problems:
        raise InputError(f"The circuit does not match the model: it {' and '.join(problems)}.")


def _listing(names: list[str], shown: int = 6) -> str:
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return f"parameter{'s' * (len(names) > 1)} {', '.join(names[:shown])}{rest}"
