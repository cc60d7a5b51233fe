"""Progress on standard error, for work that turns out to be long."""

from __future__ import annotations

import contextlib
import datetime
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

BAR_AFTER_SECONDS = 1.0
LINE_EVERY_SECONDS = 10.0
TICK_SECONDS = 0.5


@dataclass(eq=False)
class _Task:
    text: str
    total: float | None
    done: float = 0
    started: float = field(default_factory=time.monotonic)
    bar: TaskID | None = None


class _Display:
    """All running tasks: bars on a terminal, and now and then a plain line elsewhere."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._tasks: list[_Task] = []
        self._bars: Progress | None = None
        self._last_line = 0.0
        self._ticking = False

    def add(self, task: _Task) -> None:
        with self._lock:
            self._tasks.append(task)
            if not self._ticking:
                self._ticking = True
                threading.Thread(target=self._tick, name="fsmetric-progress", daemon=True).start()

    def _tick(self) -> None:
        """Show work that is long but has not advanced, for as long as there is any."""
        while True:
            time.sleep(TICK_SECONDS)
            with self._lock:
                if not self._tasks:
                    self._ticking = False
                    return
                self._show()

    def remove(self, task: _Task) -> None:
        with self._lock:
            self._tasks = [other for other in self._tasks if other is not task]
            if self._bars is not None and task.bar is not None:
                self._bars.remove_task(task.bar)
                if not self._bars.tasks:
                    self._bars.stop()
                    self._bars = None

    def advance(self, task: _Task, amount: float) -> None:
        with self._lock:
            task.done += amount
            self._show()

    def _show(self) -> None:
        now = time.monotonic()
        slow = [task for task in self._tasks if now - task.started >= BAR_AFTER_SECONDS]
        if slow and sys.stderr.isatty():
            self._draw(slow)
        elif slow and now - max(self._last_line, slow[0].started) >= LINE_EVERY_SECONDS:
            self._last_line = now
            print("; ".join(_describe(task, now) for task in slow), file=sys.stderr)

    def _draw(self, tasks: list[_Task]) -> None:
        if self._bars is None:
            self._bars = _start_bars()
        for task in tasks:
            if task.bar is None:
                task.bar = self._bars.add_task(task.text, total=task.total)
            self._bars.update(task.bar, completed=task.done)


def _start_bars() -> Progress:
    from rich import progress as columns
    from rich.console import Console

    bars = columns.Progress(
        columns.SpinnerColumn("line"),
        columns.TextColumn("{task.description}", markup=False),
        columns.BarColumn(),
        columns.TaskProgressColumn(),
        columns.TimeRemainingColumn(),
        console=Console(stderr=True, force_jupyter=False),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars


def _describe(task: _Task, now: float) -> str:
    if not task.total or not task.done:
        return task.text
    left = (now - task.started) * max(task.total / task.done - 1, 0)
    share = task.done / task.total
    return f"{task.text}: {share:.0%}, {datetime.timedelta(seconds=round(left))} left"


_display = _Display()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_display.reset)


@contextlib.contextmanager
def progress(text: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`, which any thread may call. Tasks may be nested.

    Worker processes stay silent, and so does everything under FSMETRIC_PROGRESS=0.
    """
    if multiprocessing.parent_process() is not None or os.getenv("FSMETRIC_PROGRESS") == "0":
        yield lambda amount=1: None
        return
    task = _Task(text, total)
    _display.add(task)
    try:
        yield lambda amount=1: _display.advance(task, amount)
    finally:
        _display.remove(task)
