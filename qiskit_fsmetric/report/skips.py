"""Why a figure is missing from a report."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from ..errors import FSMetricError, LimitError, UnsupportedCircuitError, WorkLimitError

_log = logging.getLogger(__name__)

Cause = Literal["work", "limit", "unsupported", "input", "fault"]
_CAUSES: dict[type[Exception], Cause] = {
    WorkLimitError: "work",
    LimitError: "limit",
    UnsupportedCircuitError: "unsupported",
    FSMetricError: "input",
}


class Skip(str):
    """The reason for a skip, as text.

    Args:
        text: The reason, for people.
        cause: Its kind, for programs.

    Attributes:
        cause: "work" if a higher `work_limit` would allow it, "limit" for width or memory,
            "unsupported" for the circuit, "input" for a setting, and "fault" for a bug.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.Skip("The state is too wide.", "limit").cause
        'limit'
    """

    cause: Cause

    def __new__(cls, text: str, cause: Cause = "fault") -> Skip:
        skip = super().__new__(cls, text)
        skip.cause = cause
        return skip


@contextmanager
def skipping(skipped: dict[str, Skip], *names: str) -> Iterator[None]:
    """Turn a refusal inside the block into the reason why `names` were skipped.

    Any other exception is a bug. It is logged with its traceback, and the transpilation goes on.
    """
    try:
        yield
    except Exception as error:
        cause = next((c for kind, c in _CAUSES.items() if isinstance(error, kind)), None)
        if cause is None:
            _log.exception("Measuring %s failed.", ", ".join(names))
        skip = Skip(str(error), cause) if cause else Skip(repr(error))
        skipped.update(dict.fromkeys(names, skip))
