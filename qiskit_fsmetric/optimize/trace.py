"""The values that a minimisation has seen, and the one that it ends with."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult

Callback = Callable[[OptimizeResult], object]


class Ending(NamedTuple):
    """The point to return, its value with the standard error, and SciPy's account of the run."""

    x: np.ndarray
    fun: float
    stderr: float
    success: bool
    message: str


STOPPED = "The callback stopped the run."
ABOVE_START = "The run ended above its start, so x is the start."


class Trace:
    """The values so far and the point of the last, passed on to the user's callback."""

    def __init__(
        self,
        arrays: Mapping[str, np.ndarray],
        callback: Callback | None,
        advance: Callable[[], None],
    ) -> None:
        self.point = arrays["point"]
        self.history: list[float] = arrays["history"].tolist()
        self.stopped = False
        self._callback = callback
        self._advance = advance

    def add(self, point: np.ndarray, value: float) -> None:
        self.point = point.copy()
        self.history.append(float(value))
        if step := len(self.history) - 1:
            self._advance()
            if self._callback is not None:
                try:
                    self._callback(OptimizeResult(x=point.copy(), fun=float(value), nit=step))
                except StopIteration:
                    self.stopped = True
                    raise
