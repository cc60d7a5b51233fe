"""The qubits and couplers that a circuit's noise is blamed on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._noise import Channel


class Culprit(NamedTuple):
    """The noise of one kind on one qubit or coupler."""

    qubits: tuple[int, ...]
    kind: str


def culprits(channels: Sequence[Channel]) -> tuple[list[Culprit], np.ndarray]:
    """The distinct sources of noise, and each channel's place among them.

    A qubit's relaxation during a two-qubit gate belongs to the coupler.
    """
    gate_wires: defaultdict[int, set[int]] = defaultdict(set)
    for channel in channels:
        if channel.kind == "gate" and not channel.layered:
            gate_wires[channel.before].update(channel.wires)
    places: dict[tuple[tuple[int, ...], str], int] = {}
    numbers = []
    for c in channels:
        wires = gate_wires[c.before] if c.kind == "gate" and not c.layered else c.wires
        numbers.append(places.setdefault((tuple(sorted(wires)), c.kind), len(places)))
    return [Culprit(*place) for place in places], np.array(numbers, np.intp)
