"""Arguments and options that several commands share."""

import math
from typing import Annotated, Any

import typer

from ..errors import InputError

CircuitArgument = Annotated[
    str,
    typer.Argument(
        metavar="CIRCUIT",
        help="A QPY or OpenQASM file, or a family such as hea_ring with --qubits and --reps.",
    ),
]
PickOption = Annotated[
    str | None,
    typer.Option(
        "--pick",
        metavar="NAME",
        help="One circuit of a QPY file: its name or position.",
    ),
]
QubitsOption = Annotated[int | None, typer.Option("--qubits", help="Width of a family.")]
RepsOption = Annotated[int | None, typer.Option("--reps", help="Repetitions of a family.")]
BackendOption = Annotated[
    str | None,
    typer.Option(
        "--backend",
        metavar="NAME",
        help="A fake backend such as fake_fez, or a device of your saved IBM account.",
    ),
]
ObservableOption = Annotated[
    str | None,
    typer.Option(
        "--observable",
        metavar="SUM",
        help='A file, or Paulis on logical qubits as "Z0 Z1 - 0.5 X2" or "IZZ". Default: Z0.',
    ),
]
InputsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--inputs",
        metavar="NAME",
        help="A parameter or vector that holds data and is not trained. May be repeated.",
    ),
]
SeedOption = Annotated[int | None, typer.Option("--seed", help="Seed of every random choice.")]


def given(**options: Any) -> dict[str, Any]:
    """Keep the options that the user set, so that the library's defaults hold for the others."""
    return {name: value for name, value in options.items() if value is not None}


def number_list(option: str, text: str) -> list[float]:
    """Read finite numbers with commas between them."""
    try:
        numbers = [float(item) for item in text.split(",")]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"{option} must list numbers, such as 0.1,0.5, not {text!r}.")
    return numbers
