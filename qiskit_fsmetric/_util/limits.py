"""Limits on memory and work, checked before either is spent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..errors import InputError, LimitError, WorkLimitError

MAX_QUBITS = 26
"""The widest statevector, 1 GiB."""

OPERATIONS_PER_SECOND = 5e9
"""A rough rate for messages. One operation is one rotation of one amplitude."""

_work_limit: ContextVar[float] = ContextVar("work_limit", default=86_400 * OPERATIONS_PER_SECOND)


@contextmanager
def work_limit(operations: float) -> Iterator[None]:
    """Make each measure inside refuse to start if it needs more than this many operations."""
    token = _work_limit.set(operations)
    try:
        yield
    finally:
        _work_limit.reset(token)


def affordable(operations_each: float) -> int:
    """Return how many items of this cost fit in the work limit."""
    return int(_work_limit.get() / max(operations_each, 1))


def require_work(operations: float, what: str) -> None:
    if operations > _work_limit.get():
        raise WorkLimitError(
            f"{what} would take about {_duration(operations)}, "
            f"over the limit of {_duration(_work_limit.get())}."
        )


def memory_limit() -> int:
    """Return the bytes that one call may use."""
    text = os.environ.get("FSMETRIC_MEMORY_GIB", "4")
    try:
        return int(float(text) * 2**30)
    except (ValueError, OverflowError):
        raise InputError(f"FSMETRIC_MEMORY_GIB must be a number, not {text!r}.") from None


def require_memory(size: float, what: str) -> None:
    if size > memory_limit():
        raise LimitError(
            f"{what} needs {size / 2**30:,.1f} GiB of memory, over the limit of "
            f"{memory_limit() / 2**30:.3g} GiB (set by FSMETRIC_MEMORY_GIB)."
        )


def require_qubits(qubits: int, what: str) -> None:
    if qubits > MAX_QUBITS:
        raise LimitError(
            f"{what} needs a statevector of {qubits} qubits: too wide, the limit is {MAX_QUBITS}."
        )


def _duration(operations: float) -> str:
    seconds = operations / OPERATIONS_PER_SECOND
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.3g} s"
