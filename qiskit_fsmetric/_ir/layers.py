"""The layers of a block-diagonal metric: trainable rotations that one circuit can measure."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from .gates import PRIMITIVES, Turn, leaves


def layer_levels(gates: Iterable[tuple[Sequence[int], Sequence[object] | None]]) -> Iterator[int]:
    """Yield the earliest level of each gate, given its wires and, if it is trained, their axes.

    In a level, fixed gates come first, and rotations that share a wire share their axis on it.
    """
    level: dict[int, int] = defaultdict(int)
    open_axis: dict[int, object] = defaultdict(lambda: None)
    for wires, axes in gates:
        pairs = list(zip(wires, axes or [None] * len(wires), strict=True))
        rank = max((level[w] + (open_axis[w] not in (None, a)) for w, a in pairs), default=0)
        for wire, axis in pairs:
            level[wire], open_axis[wire] = rank, axis
        yield rank


def parameter_layers(circuit: QuantumCircuit, trainable: Sequence[Parameter]) -> list[list[int]]:
    """Group positions in `trainable` by the layer in which each parameter first appears."""
    place = {parameter: position for position, parameter in enumerate(trainable)}
    first_level = [math.inf] * len(place)
    gates, trained = [], []
    for name, wires, values in leaves(circuit):
        for step in PRIMITIVES.get(name, ()):
            on, axes, own = wires, None, []
            if isinstance(step, Turn):
                angle = None if step.parameter is None else values[step.parameter]
                held = [angle] if isinstance(angle, Parameter) else getattr(angle, "parameters", ())
                own = [position for p in held if (position := place.get(p)) is not None]
                on, axes = [wires[q] for q in step.qubits], step.axes if own else None
            gates.append((on, axes))
            trained.append(own)
    for level, own in zip(layer_levels(gates), trained, strict=True):
        for position in own:
            first_level[position] = min(level, first_level[position])
    layers = defaultdict(list)
    for position, first in enumerate(first_level):
        layers[0 if first == math.inf else first].append(position)
    return [layers[level] for level in sorted(layers)]
