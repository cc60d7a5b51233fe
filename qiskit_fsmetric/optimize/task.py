"""What `minimize` is asked to do, checked, and the run in which it does it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from .._ir import Operator, Program, as_program, single_point, wire_operator
from .._util.checks import check_choice, check_count
from ..errors import InputError
from ..execution import Run
from ..typing import ObservableLayout, ObservableLike, ValuesLike
from .choice import optimizer_name
from .starts import STARTS


@dataclass(frozen=True, eq=False)
class Task:
    """The problem and the user's choices. `steps` is None if they left it open."""

    program: Program
    observable: Operator
    start: str | np.ndarray
    optimizer: str
    steps: int | None
    options: dict[str, Any]


def read_task(
    circuit: QuantumCircuit,
    observable: ObservableLike,
    initial_point: str | ValuesLike | None,
    optimizer: str,
    steps: int | None,
    options: Mapping[str, Any] | None,
    observable_layout: ObservableLayout | None,
) -> Task:
    """Check the arguments of `minimize`."""
    program = as_program(circuit)
    if observable is None or not program.parameters:
        raise InputError("minimize needs an observable, and a circuit with parameters.")
    operator = wire_operator(program, observable, observable_layout)
    steps = None if steps is None else check_count("steps", steps, minimum=0)
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must be a dict, not {options!r}.")
    start: str | np.ndarray
    if initial_point is None or isinstance(initial_point, str):
        start = check_choice("initial_point", initial_point or "small", STARTS)
    else:
        start = single_point(program.parameters, initial_point)
    return Task(program, operator, start, optimizer_name(optimizer), steps, dict(options or {}))


def open_run(task: Task, **settings: Any) -> Run:
    """Return the task's run. The settings are those of Run."""
    identity = {
        "circuit": task.program.circuit,
        "observable": task.observable,
        "initial_point": task.start,
        "optimizer": task.optimizer,
        "options": task.options,
    }
    return Run("minimize", identity, **settings)
