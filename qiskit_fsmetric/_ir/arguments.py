"""Reads the arguments that the measures share: circuit, values and `wrt`."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Parameter, QuantumCircuit

from .._util.checks import check_array
from ..errors import InputError, UnsupportedCircuitError
from ..typing import ParametersLike, ValuesLike
from .lowering import lower
from .program import Program


def as_program(circuit: QuantumCircuit | Program, wrt: ParametersLike | None = None) -> Program:
    """Lower a circuit. Parameters in `wrt` that transpilation removed are kept, with no effect.

    A Program passes through, so that callers inside the package lower a circuit only once.
    """
    if isinstance(circuit, Program):
        return circuit
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"Expected a QuantumCircuit, not {type(circuit).__name__}.")
    if wrt is None or circuit.layout is None:
        return lower(circuit)
    names = {parameter.name for parameter in circuit.parameters}
    wanted = parameter_list(wrt, "wrt")
    removed = [parameter for parameter in wanted if parameter.name not in names]
    if len(removed) == len(wanted):
        return lower(circuit)
    return lower(circuit, parameters=[*circuit.parameters, *removed])


def parameter_list(group: ParametersLike, what: str) -> list[Parameter]:
    """Flatten a Parameter, a vector, or any nesting of them."""
    if isinstance(group, Parameter):
        return [group]
    if not isinstance(group, Iterable) or isinstance(group, str | bytes):
        raise InputError(f"{what} takes Parameters or vectors of them, not {group!r}.")
    return [parameter for member in group for parameter in parameter_list(member, what)]


def unknown_parameter(parameter: Parameter, known: Iterable[Parameter], what: str) -> InputError:
    twin = any(other.name == parameter.name for other in known)
    hint = " It has another Parameter of that name: use the circuit's own." if twin else ""
    return InputError(f"{what} names {parameter.name!r}, which is not in the circuit.{hint}")


def parameter_columns(parameters: Sequence[Parameter], wrt: ParametersLike | None) -> np.ndarray:
    """Return the columns of the trainable parameters, in the order of `wrt`."""
    if not parameters:
        raise UnsupportedCircuitError("The circuit has no parameters.")
    if wrt is None:
        return np.arange(len(parameters))
    column_of = {parameter: column for column, parameter in enumerate(parameters)}
    columns: dict[int, None] = {}
    for parameter in parameter_list(wrt, "wrt"):
        if parameter not in column_of:
            raise unknown_parameter(parameter, parameters, "wrt")
        if column_of[parameter] in columns:
            raise InputError(f"wrt names {parameter.name!r} twice.")
        columns[column_of[parameter]] = None
    if not columns:
        raise InputError("wrt is empty: name at least one Parameter.")
    return np.array(list(columns))


def parameter_rows(
    parameters: Sequence[Parameter], values: ValuesLike, name: str = "values"
) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return `values` as rows in the order of `parameters`, and their leading shape."""
    if isinstance(values, Mapping):
        array = _stack(parameters, values)
    else:
        array = np.atleast_1d(check_array(name, values))
    if array.shape[-1] != len(parameters):
        raise InputError(
            f"{name} has the shape {array.shape}, but its last axis must hold the circuit's "
            f"{len(parameters)} parameters."
        )
    shape = array.shape[:-1]
    return array.reshape(int(np.prod(shape)), len(parameters)), shape


def circuit_rows(
    circuit: QuantumCircuit | Program, program: Program, values: ValuesLike
) -> tuple[np.ndarray, tuple[int, ...]]:
    """Read the values of a circuit as given, for the `program` that `as_program` made of it."""
    rows, shape = parameter_rows(program.parameters[: len(circuit.parameters)], values)
    if removed := len(program.parameters) - rows.shape[1]:
        rows = np.pad(rows, [(0, 0), (0, removed)])
    return rows, shape


def _stack(
    parameters: Sequence[Parameter], values: Mapping[ParametersLike, ArrayLike]
) -> np.ndarray:
    columns = {}
    for key, value in values.items():
        members, array = parameter_list(key, "values"), check_array("values", value)
        if isinstance(key, Parameter):
            columns[key] = array
        elif array.shape[-1:] == (len(members),):
            columns.update(zip(members, np.moveaxis(array, -1, 0), strict=True))
        else:
            raise InputError(
                f"values gives the shape {array.shape} for a group of {len(members)} parameters."
            )
    for parameter in parameters:
        if parameter not in columns:
            twin = any(other.name == parameter.name for other in columns)
            hint = " It holds another Parameter of that name." if twin else ""
            raise InputError(f"values has no value for {parameter.name!r}.{hint}")
    try:
        stacked = np.broadcast_arrays(*(columns[parameter] for parameter in parameters))
    except ValueError as error:
        raise InputError(f"The arrays in values do not broadcast together: {error}") from error
    return np.stack(stacked, axis=-1) if stacked else np.zeros(0)


def single_point(
    parameters: Sequence[Parameter],
    point: ValuesLike,
    trainable: np.ndarray | None = None,
    others: np.ndarray | None = None,
) -> np.ndarray:
    """Read an `initial_point` as a whole row. It may leave all but `trainable` to `others`."""
    row = np.zeros(len(parameters)) if others is None else others.copy()
    columns = list(range(len(parameters)))
    if trainable is not None and isinstance(point, Mapping):
        given = set(parameter_list(point.keys(), "initial_point"))
        columns = sorted({*trainable, *(c for c in columns if parameters[c] in given)})
    elif trainable is not None and check_array("initial_point", point).shape != row.shape:
        columns = trainable.tolist()
    rows, shape = parameter_rows([parameters[column] for column in columns], point, "initial_point")
    if len(rows) != 1:
        raise InputError(f"initial_point must be one point, not a batch of the shape {shape}.")
    row[columns] = rows[0]
    return row
