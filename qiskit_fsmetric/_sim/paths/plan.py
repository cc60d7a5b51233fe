"""Lays a circuit out as the steps that the walk takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._ir import Bits, Span, Term, as_probes, pack, read_codes, set_bits, support
from ..._noise import Sites
from .fusion import fuse
from .layers import assign_layers
from .walk import NOISE, PIVOT, ROTATION


@dataclass(frozen=True)
class Plan:
    """The steps from the observable back to the start, and the strings that set out."""

    kinds: np.ndarray  # (steps,)
    layers: np.ndarray  # (steps,)
    axes: np.ndarray  # (steps, words)
    probes: np.ndarray  # (steps, 4, words)
    fidelities: np.ndarray  # (steps, 16)
    member_codes: np.ndarray  # (steps, members − 1, groups): how later terms differ from the first
    strings: np.ndarray  # (words, groups)
    coefficients: np.ndarray  # (members, groups)
    rotation_steps: np.ndarray  # the step of each chosen rotation
    sites: np.ndarray  # the sites that some path can feel, with their steps and tables
    site_steps: np.ndarray
    site_fidelities: np.ndarray


def make_plan(
    paulis: Sequence[Bits],
    chosen: Sequence[int],
    ranks: np.ndarray,
    groups: Sequence[Sequence[Term]],
    sites: Sites,
) -> Plan:
    """Plan the walk through the rotations `chosen`, which ascend.

    `ranks` orders them within a layer. If it does not depend on the wires or the gate order,
    every transpiler stage walks the same ideal paths.
    """
    rotations = [paulis[index] for index in chosen]
    terms = [term for group in groups for term in group]
    wires = support([*rotations, *terms])
    axes, packed_terms = pack(rotations, wires), pack(terms, wires)
    near, site_strings = sites.packed(wires)

    follows = len(terms) + len(chosen) - np.searchsorted(chosen, sites.positions[near])
    layers, site_layers = _layers(packed_terms, axes, site_strings, follows)
    felt = site_layers >= 0
    site_probes, site_layers = as_probes(site_strings[felt]), site_layers[felt]
    fused = fuse(site_probes, site_layers, sites.fidelities[near[felt]])

    count, blocks = len(chosen), len(fused.leaders)
    kinds = np.repeat(np.array([ROTATION, NOISE], np.uint8), [count, blocks])
    layers = np.concatenate([layers, site_layers[fused.leaders]])
    order = np.lexsort((np.concatenate([ranks, np.arange(blocks)]), kinds, layers))
    step_of = np.argsort(order)

    duals = _pivot_duals(rotations, np.argsort(-step_of[:count]).tolist(), wires)
    kinds[np.flatnonzero([dual > 0 for dual in duals])] = PIVOT

    probes = np.zeros((count + blocks, 4, axes.shape[1]), np.uint64)
    probes[:count, 0] = as_probes(axes)
    probes[:count, 1] = pack([(dual, 0) for dual in duals], wires)
    probes[count:] = site_probes[fused.leaders]
    probes = probes[order]

    # Groups with fewer terms are filled up with their first, at coefficient 0.
    sizes = np.array([len(group) for group in groups])
    member = np.arange(sizes.max())[:, None]
    term_at = np.cumsum(sizes) - sizes + member * (member < sizes)
    differences = packed_terms[term_at[1:]] ^ packed_terms[term_at[0]]
    member_codes = read_codes(probes, differences.reshape(-1, axes.shape[1]))
    return Plan(
        kinds=kinds[order],
        layers=layers[order],
        axes=np.concatenate([axes, np.zeros((blocks, axes.shape[1]), np.uint64)])[order],
        probes=probes,
        fidelities=np.concatenate([np.ones((count, 16)), fused.block_fidelities])[order],
        member_codes=member_codes.reshape(len(order), len(member) - 1, len(groups)),
        strings=packed_terms[term_at[0]].T,
        coefficients=np.array([term.coefficient for term in terms])[term_at] * (member < sizes),
        rotation_steps=step_of[:count],
        sites=near[felt],
        site_steps=step_of[count + fused.block],
        site_fidelities=fused.site_fidelities,
    )


def _pivot_duals(rotations: Sequence[Bits], first_to_last: list[int], wires: int) -> list[int]:
    """For each rotation with a new X-part, the mask whose parity finds that part in a string."""
    span = Span()
    pivots = [index for index in first_to_last if span.add(rotations[index][0])]
    duals = [0] * len(rotations)
    for wire in set_bits(wires):
        span.add(1 << wire)
        for coordinate in set_bits(span.reduce(1 << wire)[1] & (1 << len(pivots)) - 1):
            duals[pivots[coordinate]] |= 1 << wire
    return duals


def _layers(
    terms: np.ndarray, axes: np.ndarray, sites: np.ndarray, follows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The layers of rotations and sites that are given in the circuit's order."""
    strings = np.concatenate([terms, axes[::-1]])[:, None]
    sites = sites[::-1].copy()
    layers, site_layers = np.zeros(len(strings), np.int64), np.zeros(len(sites), np.int64)
    assign_layers(
        strings,
        as_probes(strings),
        len(terms),
        sites,
        as_probes(sites),
        follows[::-1].copy(),
        layers,
        site_layers,
    )
    return layers[len(terms) :][::-1], site_layers[::-1]
