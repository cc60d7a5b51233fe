"""Reads `wrt`, `inputs` and `distribution`: what is trained, and how values are drawn."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
from qiskit.circuit import Parameter

from .._util.checks import check_array, check_choice
from ..errors import InputError
from ..typing import DistributionLike, InputsLike, ParametersLike
from .arguments import parameter_list, unknown_parameter

NAMED_RANGES = {"small": (-0.1, 0.1), "uniform": (0.0, 2 * np.pi)}

Sources = dict[ParametersLike, object]


class Roles(NamedTuple):
    """`wrt` and `distribution` in their long forms, which say all that `inputs` did."""

    wrt: list[Parameter] | None
    """None if every parameter is trainable."""
    distribution: Sources


def read_roles(
    parameters: Sequence[Parameter],
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
) -> Roles:
    """Spell out `inputs` and the short forms of `distribution`, for a circuit's parameters.

    Reading the result again changes nothing.
    """
    named_inputs, sources = _read_inputs(inputs)
    _check_inputs(parameters, named_inputs)
    trainable = None if wrt is None else parameter_list(wrt, "wrt")
    if isinstance(distribution, Mapping):
        if twice := [key for key in distribution if key in sources]:
            name = parameter_list(twice, "distribution")[0].name
            raise InputError(f"Both inputs and distribution give the values of {name!r}.")
        sources |= distribution

    data = set(named_inputs)
    if trainable is None and inputs is None:
        data = set(parameter_list((k for k in sources if is_rows(sources[k])), "distribution"))
        # Rows for every parameter are points to measure at, such as trained weights.
        data = set() if data.issuperset(parameters) else data
    if trainable is None and data:
        trainable = [parameter for parameter in parameters if parameter not in data]
        if not trainable:
            raise InputError("inputs names every parameter, so nothing is left to train.")
    elif both := [parameter.name for parameter in trainable or () if parameter in data]:
        raise InputError(f"{both[0]!r} is in both wrt and inputs.")

    is_short = distribution is not None and not isinstance(distribution, Mapping)
    if is_short and (source := _short_form(distribution)) != NAMED_RANGES["uniform"]:
        known = set(parameters)
        sources[tuple(p for p in trainable or parameters if p in known)] = source
    return Roles(trainable, {key: _named(source) for key, source in sources.items()})


def is_rows(source: object) -> bool:
    """Whether an entry of `distribution` is an array of data rows."""
    if isinstance(source, str | tuple) or hasattr(source, "ppf") or hasattr(source, "icdf"):
        return False
    return check_array("An entry of distribution", source).ndim > 0


def _read_inputs(inputs: InputsLike | None) -> tuple[list[Parameter], Sources]:
    if inputs is None:
        return [], {}
    if isinstance(inputs, Mapping):
        return parameter_list(inputs.keys(), "inputs"), dict(inputs)
    if isinstance(inputs, tuple | list) and len(inputs) == 2 and not _holds_parameters(inputs[1]):
        members = parameter_list(inputs[0], "inputs")
        return members, {tuple(members): inputs[1]}
    return parameter_list(inputs, "inputs"), {}  # type: ignore[arg-type]


def _holds_parameters(group: object) -> bool:
    if hasattr(group, "shape"):  # A DataFrame would iterate over the names of its columns.
        group = np.asarray(group).flat[:1] if isinstance(group, np.ndarray) else 0.0
    if isinstance(group, Iterable) and not isinstance(group, str):
        return all(map(_holds_parameters, group))
    return isinstance(group, Parameter)


def _check_inputs(parameters: Sequence[Parameter], inputs: list[Parameter]) -> None:
    known, names = set(parameters), {parameter.name for parameter in parameters}
    if len(set(inputs)) < len(inputs):
        raise InputError("inputs names a parameter twice.")
    for parameter in inputs:
        # A transpiler may have removed some of them.
        if parameter not in known and (parameter.name in names or known.isdisjoint(inputs)):
            raise unknown_parameter(parameter, parameters, "inputs")


def _short_form(distribution: object) -> object:
    if isinstance(distribution, tuple | list) and len(distribution) == 2:
        if all(isinstance(bound, Real) for bound in distribution):
            return tuple(distribution)
    elif isinstance(distribution, str) or any(hasattr(distribution, f) for f in ("ppf", "icdf")):
        return _named(distribution)
    raise InputError(
        'distribution must be "small", "uniform", (low, high), a SciPy distribution or a mapping '
        f"such as {{weights: (-1, 1)}}, not this {type(distribution).__name__}. Data rows go with "
        "their Parameters: inputs=(parameters, rows)."
    )


def _named(source: object) -> object:
    if isinstance(source, str):
        return NAMED_RANGES[check_choice("distribution", source, NAMED_RANGES)]
    return source
