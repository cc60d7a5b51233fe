"""Checking the files that a command is to write, before its work starts."""

import os
from collections.abc import Sequence
from pathlib import Path

from .._io.files import check_writable
from .._util.checks import check_choice
from ..errors import InputError


def check_outputs(
    sources: Sequence[Path | None], *outputs: Path | None, figure: Path | None = None
) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another output."""
    if figure is not None:
        check_choice("figure format", figure.suffix.lower(), (".png", ".svg", ".pdf"))
    taken = {source: "the input" for source in sources if source is not None}
    for path in filter(None, (*outputs, figure)):
        check_writable(path)
        for other, role in taken.items():
            # Path.exists would raise for an observable that is too long to be a name.
            same_file = os.path.exists(other) and path.exists() and path.samefile(other)  # noqa: PTH110
            if same_file or path.resolve() == other.resolve():
                raise InputError(f"The output {path} would replace {role} {other}.")
        taken[path] = "the other output"
