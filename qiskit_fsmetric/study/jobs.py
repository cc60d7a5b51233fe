"""A unit of work that is named by its content, and what came of it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

from .._io.fingerprint import fingerprint

FORMAT_VERSION = 1
RELEASES = {name: version(name) for name in ("qiskit-fsmetric", "qiskit")}


class JobKind(NamedTuple):
    """A deterministic function that returns JSON data, and what its saved results are known by."""

    function: Callable[..., object]
    tag: str
    """Never changed, wherever the function moves."""
    since: str = "0.1.0"
    """The release that last changed its numbers."""
    earlier: tuple[str, ...] = ()
    """Former values of `since`, the latest first, whose saved results are still read."""


@dataclass(frozen=True)
class Job:
    """One call of a kind's function."""

    kind: JobKind
    arguments: Mapping[str, object]
    label: str

    @cached_property
    def key(self) -> str:
        """The hash under which the outcome is saved."""
        return self.key_since(self.kind.since)

    def key_since(self, release: str) -> str:
        # Another release of either may give other numbers, so their results are kept apart.
        releases = {"qiskit-fsmetric": release, "qiskit": RELEASES["qiskit"]}
        return fingerprint([FORMAT_VERSION, releases, self.kind.tag, self.arguments])[:32]


@dataclass(frozen=True)
class Outcome:
    """A job's result, or the reason why it has none."""

    result: Any = None
    error: str | None = None
    since: str | None = None
    """The release whose definitions the result follows."""

    @classmethod
    def failed(cls, error: BaseException) -> Outcome:
        return cls(error=f"{type(error).__name__}: {error}")


def attempt(job: Job) -> Outcome:
    """Run a job on one thread, and turn a failure into an outcome."""
    from .._util.threads import thread_limit

    try:
        with thread_limit(1):
            result = job.kind.function(**job.arguments)
        # Passing through JSON makes a fresh result equal to one that is read back.
        return Outcome(
            json.loads(json.dumps(result, default=lambda array: array.tolist())),
            since=job.kind.since,
        )
    except Exception as error:
        return Outcome.failed(error)
