"""Keeps the last few results of set-up work, which a loop of small calls would repeat."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")

REMEMBERED_SIZE = 2000
"""Nothing is kept for circuits of so many gates, which bounds the memory."""

_kept: deque[tuple[object, Any]] = deque(maxlen=8)


def recent(key: object, make: Callable[[], _T]) -> _T:
    """Return `make()`, or what it gave for an equal key. Callers must not change the result."""
    for known, result in tuple(_kept):
        if known == key:
            return result
    result = make()
    _kept.appendleft((key, result))
    return result


def forget_recent() -> None:
    _kept.clear()
