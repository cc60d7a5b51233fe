"""Times our calls against peers', after checking that they agree.

Each topic in this folder is a module with a generator `rows()` of `race(...)` results.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from qiskit_fsmetric._util.recent import forget_recent

ROUNDS = 3
SECONDS_PER_ROUND = 0.15
SLOW_SECONDS = 1.5
FAR_BEHIND = 3


@dataclass
class Contender:
    """A call that does `items` units of work. Its result must match the others' on shared rows."""

    call: Callable
    items: int = 1
    in_a_loop: bool = False
    """Whether our call may use what its last one prepared, and so skip lowering."""


@dataclass
class Row:
    interface: str
    work: str
    first_call: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)
    """The best warm time per item, by contender."""
    target: float | None = None
    """The least ratio aimed for."""

    @property
    def fastest_peer(self):
        return min(self.seconds.keys() - {"ours"}, key=self.seconds.get, default=None)

    @property
    def ratio(self):
        peer = self.fastest_peer
        return peer and self.seconds[peer] / self.seconds["ours"]


def race(interface, work, ours, peers=None, *, target=None, tolerance=1e-8):
    """Time `ours` and each of `peers` ({name: call}) in alternating rounds.

    A call may be a Contender. Unless `tolerance` is None, results are compared over the leading
    rows that both have. Against a baseline of our own, "at most 3 times" is a target of 1/3.
    """
    row = Row(interface, work, target=target)
    contenders = {
        name: call if isinstance(call, Contender) else Contender(call)
        for name, call in {"ours": ours, **(peers or {})}.items()
    }
    results = {}
    for name, contender in contenders.items():
        results[name], row.first_call[name] = _timed(contender)
        if name != "ours" and tolerance is not None:
            mine, theirs = np.atleast_1d(results["ours"], results[name])
            shared = min(len(mine), len(theirs))
            np.testing.assert_allclose(
                theirs[:shared], mine[:shared], atol=tolerance, rtol=0, err_msg=f"{work}: {name}"
            )
    for _ in range(ROUNDS):
        for name, contender in list(contenders.items()):
            times = [_timed(contender)[1]]
            while sum(times) < SECONDS_PER_ROUND:
                times.append(_timed(contender)[1])
            row.seconds[name] = min(min(times) / contender.items, row.seconds.get(name, np.inf))
            if min(times) > SLOW_SECONDS:
                del contenders[name]
        for name in contenders.keys() - {"ours"}:
            if row.seconds[name] > FAR_BEHIND * row.seconds[row.fastest_peer]:
                del contenders[name]
    return row


def _timed(contender):
    if not contender.in_a_loop:
        forget_recent()
    start = time.perf_counter()
    return contender.call(), time.perf_counter() - start


def duration(seconds):
    for unit, length in (("s", 1), ("ms", 1e-3)):
        if seconds >= length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


HEADER = (
    "| interface | work | ours | against | theirs | ratio | target | first call, ours / theirs |\n"
    "|---|---|---|---|---|---|---|---|"
)


def markdown(row):
    cells = [row.interface, row.work, duration(row.seconds["ours"]), "", "", "", ""]
    first = duration(row.first_call["ours"])
    if peer := row.fastest_peer:
        ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
        cells[3:6] = peer, duration(row.seconds[peer]), ratio
        first += f" / {duration(row.first_call[peer])}"
    if row.target:
        target = f"{row.target:,.0f}" if row.target >= 10 else f"{row.target:.2g}"
        cells[6] = target + ("" if row.ratio >= row.target else " **missed**")
    return "| " + " | ".join([*cells, first]) + " |"
