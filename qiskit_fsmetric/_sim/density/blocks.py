"""A circuit and its noise, gathered into blocks on pairs of wires.

A state is the vector of Tr(ρP) over Pauli strings P, so everything is real. On a pair of wires the
index of a string is first + 4·second, each 0 to 3 for I, X, Y, Z. A transfer matrix acts from the
right: its row k is what becomes of string k.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from qiskit.circuit import ParameterExpression
from qiskit.circuit.library import CXGate, CYGate, CZGate, SwapGate
from qiskit.quantum_info import PTM

from ..._ir import PRIMITIVES, AngleMap, Controlled, Primitive, Program, Turn, X, Y, Z, leaves
from ..._noise import Channel, Fidelities, as_numbered, by_instruction

_SINGLE = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_STRINGS = np.array([np.kron(second, first) for second in _SINGLE for first in _SINGLE])
# Entry (g, k, j) is the part of string j in −i/2·[string g, string k].
_GENERATORS = np.einsum("gab,kbc,jca->gkj", _STRINGS, _STRINGS, _STRINGS).imag / 4
_IDENTITY = np.eye(16)
_PREPARATION = np.outer([1.0, 0, 0, 0], [1.0, 0, 0, 1])


class Factors(NamedTuple):
    """Each block is a product of factors: a rotation by a symbolic angle, then a constant."""

    starts: np.ndarray
    """Each block's first factor, which has no rotation, and at the end the number of factors."""
    constants: np.ndarray  # (factors, 256)
    generators: np.ndarray  # the string that each factor turns about
    angles: np.ndarray  # the position of its angle
    signs: np.ndarray = _GENERATORS.sum(axis=2)
    """A quarter turn about string g takes string k to signs[g, k] times string g ^ k, if not 0."""


class Blocks(NamedTuple):
    """The first block on a wire also prepares it. Wires past the circuit's only fill up pairs."""

    pairs: list[tuple[int, int]]
    factors: Factors
    angles: AngleMap


def gather_blocks(program: Program, channels: Sequence[Channel], wires: Iterable[int]) -> Blocks:
    """Gather a circuit and its channels into blocks. Each of `wires` gets at least one."""
    circuit = as_numbered(program.circuit, channels)
    writer, waiting = _Writer(), by_instruction(channels)

    def add_channels(index: int) -> None:
        for channel in waiting[index]:
            writer.add(channel.wires, _channel(channel.fidelities, channel.drift, channel.axis))

    for name, on, values in leaves(circuit, before=add_channels):
        for step in PRIMITIVES.get(name, ()):
            if isinstance(step, Turn):
                angle = step.scale * (1 if step.parameter is None else values[step.parameter])
                writer.turn(tuple(on[qubit] for qubit in step.qubits), step.axes, angle)
            else:
                writer.add(on, _two_qubit_gate(step))
    add_channels(len(circuit.data))
    for wire, spare in zip(wires, count(program.num_wires)):
        if wire not in writer.last:
            writer.open(wire, spare)

    blocks = writer.blocks
    factors = Factors(
        np.cumsum([0, *(len(block.constants) for block in blocks)]),
        np.array([c for block in blocks for c in block.constants]).reshape(-1, 256),
        np.array([g for block in blocks for g in block.generators], np.int64),
        np.array([a for block in blocks for a in block.angles], np.int64),
    )
    angles = AngleMap.of(writer.angles, program.parameters)
    return Blocks([block.pair for block in blocks], factors, angles)


class _Rotation(NamedTuple):
    axes: tuple[int, ...]
    angle: int


@dataclass
class _Block:
    pair: tuple[int, int]
    constants: list[np.ndarray] = field(default_factory=lambda: [_IDENTITY])
    generators: list[int] = field(default_factory=lambda: [0])
    angles: list[int] = field(default_factory=lambda: [0])

    def add(self, wires: Sequence[int], operation: np.ndarray | _Rotation) -> None:
        ends = [self.pair.index(wire) for wire in wires]
        if isinstance(operation, _Rotation):
            self.constants.append(_IDENTITY)
            self.generators.append(_string(operation.axes, ends))
            self.angles.append(operation.angle)
            return
        earlier = self.constants[-1]
        if ends == [0]:
            product = earlier.reshape(64, 4) @ operation
        elif ends == [1]:
            product = operation.T @ earlier.reshape(16, 4, 4)
        elif ends == [0, 1]:
            product = earlier @ operation
        else:
            product = earlier @ operation.reshape(4, 4, 4, 4).transpose(1, 0, 3, 2).reshape(16, 16)
        self.constants[-1] = product.reshape(16, 16)


class _Writer:
    """Adds each operation to the last block of its wires, where they share one."""

    def __init__(self) -> None:
        self.blocks: list[_Block] = []
        self.last: dict[int, _Block] = {}
        self.angles: list[ParameterExpression] = []
        self._leading: dict[int, list[np.ndarray | _Rotation]] = defaultdict(list)

    def open(self, first: int, second: int) -> _Block:
        block = _Block((first, second))
        self.blocks.append(block)
        for wire in block.pair:
            for operation in () if wire in self.last else (_PREPARATION, *self._leading[wire]):
                block.add((wire,), operation)
            self.last[wire] = block
        return block

    def add(self, wires: Sequence[int], operation: np.ndarray | _Rotation) -> None:
        block = self.last.get(wires[0])
        if len(wires) == 2 and (block is None or block is not self.last.get(wires[1])):
            block = self.open(*wires)
        if block is None:
            self._leading[wires[0]].append(operation)
        else:
            block.add(wires, operation)

    def turn(
        self, wires: tuple[int, ...], axes: tuple[int, ...], angle: float | ParameterExpression
    ) -> None:
        if len(wires) > 2:
            # A quarter turn on the first two wires takes the string off the first.
            shortening = (axes[0], (axes[1] + 2) % 3)
            self.turn(wires[:2], shortening, np.pi / 2)
            self.turn(wires[1:], ((axes[1] + 1) % 3, *axes[2:]), angle)
            self.turn(wires[:2], shortening, -np.pi / 2)
        elif isinstance(angle, ParameterExpression):
            self.add(wires, _Rotation(axes, len(self.angles)))
            self.angles.append(angle)
        else:
            self.add(wires, _turn(axes, angle))


def _string(axes: Sequence[int], ends: Iterable[int]) -> int:
    return sum(axis + 1 << 2 * end for axis, end in zip(axes, ends, strict=True))


@lru_cache(maxsize=256)
def _turn(axes: tuple[int, ...], angle: float) -> np.ndarray:
    size = 4 ** len(axes)
    generator = _GENERATORS[_string(axes, range(len(axes))), :size, :size]
    return np.eye(size) + np.sin(angle) * generator + (1 - np.cos(angle)) * generator @ generator


@cache
def _two_qubit_gate(step: Primitive) -> np.ndarray:
    controlled = {X: CXGate, Y: CYGate, Z: CZGate}
    gate = controlled[step.axis]() if isinstance(step, Controlled) else SwapGate()
    return PTM(gate).data.real.T.round()


@lru_cache(maxsize=1024)
def _channel(fidelities: Fidelities, drift: float, axis: int) -> np.ndarray:
    transfer = np.diag(fidelities)
    transfer[0, axis + 1] = drift
    return transfer
