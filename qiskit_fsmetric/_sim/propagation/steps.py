"""A program's rotations and channels as one table."""

from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..._ir import IDENTITY, Pauli, Program, as_probes, pack
from ..._noise import Sites

NEVER = 16
"""The trigger of a channel that does not drift: no string has this code."""


class Steps(NamedTuple):
    """Rotations and channels, in the circuit's order.

    A string S whose code is a step's trigger branches: it gives rise to S times the generator.
    One more step, the last, stands for every *fold*: it replaces S by that product altogether.
    """

    generators: np.ndarray  # (steps, words)
    probes: np.ndarray  # (steps, 4, words)
    phases: np.ndarray  # the power of i that goes with each generator
    triggers: np.ndarray
    rotations: np.ndarray  # the place among the rotations; a channel has their number instead
    fidelities: np.ndarray  # (steps, 16)
    drifts: np.ndarray


def program_steps(program: Program, sites: Sites) -> Steps:
    """Merge the rotations and the sites between them."""
    count, noisy = len(program.paulis), len(sites.positions)
    generators = [*program.paulis, *sites.poles]
    words = packed(program, generators)
    probes = np.zeros((count + noisy, 4, words.shape[1]), np.uint64)
    probes[:count, 0] = words[:count]
    padded = [probe for each in sites.probes for probe in (*each, IDENTITY, IDENTITY)[:4]]
    probes[count:] = packed(program, padded).reshape(noisy, 4, words.shape[1])
    phases = np.array([phase for _, _, phase in generators], np.int64)
    phases[:count] += 1  # e^{iφP/2} S e^{−iφP/2} = cos φ · S + sin φ · iPS
    triggers = np.where(sites.drifts, sites.pole_codes(), NEVER)
    table = (
        words,
        as_probes(probes),
        phases,
        np.concatenate([np.ones(count, np.int64), triggers]),
        np.minimum(np.arange(count + noisy), count),
        np.concatenate([np.ones((count, 16)), sites.fidelities]),
        np.concatenate([np.zeros(count), sites.drifts]),
    )
    order = np.argsort(np.concatenate([np.arange(count) + 0.5, sites.positions]), kind="stable")
    fold = 0, 0, 0, 1, count, np.eye(16)[0], 1
    columns = [column[order] for column in table]
    return Steps(*map(partial(np.insert, axis=0), columns, repeat(len(order)), fold))


def packed(program: Program, paulis: list[Pauli]) -> np.ndarray:
    """Pack strings on all of a program's wires, as (strings, words)."""
    return pack(paulis, (1 << program.num_wires) - 1)
