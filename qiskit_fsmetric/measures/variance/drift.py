"""The Pauli part of the noise, and how far the drift towards |0⟩ that it lacks can move a figure.

Relaxation takes Z to f·Z + d·I, and a Pauli channel leaves out the d. The string that has lost its
Z interferes with the others, which makes a bias of the order of d, unless uniform angles average
that away. There remains its own weight, of the order of d², which later noise spares.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from ..._ir import Bits, Program, anticommute, as_probes, pack, read_codes, support
from ..._noise import NoiseSource, Sites, circuit_channels, depolarising, lower_with_noise

if TYPE_CHECKING:
    from .problem import VarianceProblem

# `python benchmarks/noise_accuracy.py drift` measures how well these factors cover the full model.
_LIGHTER_STRING = 4.0  # how much likelier a string is to end on |0⟩ once it has lost a Z
_FOLLOWED_TERMS, _LIGHTEST_FOLLOWED = 4, 1 / 64
_UNFOLLOWED = 0.002  # the chance that a lighter string becomes a lone Z


def lower_with_pauli_noise(
    source: QuantumCircuit | Program, noise: NoiseSource
) -> tuple[Program, Sites, np.ndarray]:
    """Place the full model's channels without their drift, and give the size of each drift.

    Where Z is certain, as on an ancilla, drift is just another factor, and is kept as one.
    """
    circuit = source.circuit if isinstance(source, Program) else source
    full = circuit_channels(circuit, noise.twirled(gates=False), relaxation=True)
    channels = [c._replace(drift=0.0) if c.drift else c for c in full]
    program, sites = lower_with_noise(source, channels)
    drifts, fidelities = np.array([c.drift for c in full]), sites.fidelities.copy()
    for site, sign in _certain_sites(program, sites, drifts):
        fidelity = min(channels[site].fidelities[-1] + sign * drifts[site], 1.0)
        channels[site] = channels[site]._replace(fidelities=depolarising(fidelity, 1))
        fidelities[site], drifts[site] = channels[site].fidelities * 4, 0.0
    for site, channel in enumerate(full):
        if channel.kind == "readout":
            drifts[site] = noise.misreading(channel.wires[0], "measure").drift
    return program, replace(sites, channels=channels, fidelities=fidelities), abs(drifts)


def _certain_sites(program: Program, sites: Sites, drifts: np.ndarray) -> list[tuple[int, int]]:
    """The untilted, drifting sites whose Z no rotation has turned yet, and the value of that Z."""
    diagonal = [
        site
        for site in np.flatnonzero(drifts).tolist()
        if len(sites.probes[site]) == 2
        and not sites.probes[site][1][0]
        and sites.fidelities[site, 1]
        == sites.channels[site].fidelities[-1]
        != sites.fidelities[site, 2]
    ]
    if not diagonal or not program.paulis:
        return []
    poles = [sites.probes[site][1] for site in diagonal]
    _, pole_of, codes = _anticommuting([pole[:2] for pole in poles], program.paulis)
    first_turn = np.where(codes.any(axis=1), codes.argmax(axis=1), len(program.paulis))
    certain = np.flatnonzero(sites.positions[diagonal] <= first_turn[pole_of])
    return [(diagonal[k], 1 - (poles[k][2] & 2)) for k in certain]


class DriftBias(NamedTuple):
    share: float = 0.0
    """Of the noisy figure."""
    floor: float = 0.0
    """What drift may add to it, however little is left."""


class _Stretches(NamedTuple):
    """Drifts add up along one Z, between two rotations that turn it. Arrays are by site."""

    drifts: np.ndarray  # 0 where no string has that Z
    summed: np.ndarray
    interferes: np.ndarray
    after: dict[tuple[int, int, int], float]  # the sum, by the Z's bits and the rotation before


def drift_bias(problem: VarianceProblem, losses: np.ndarray, retained: float) -> DriftBias:
    """Return the most by which drift is likely to move the mean square, given the sources' loss."""
    sites, losses = problem.sites, losses.clip(0)
    if sites is None or not problem.drifts.any() or not problem.rotations:
        return DriftBias()
    names, sources = problem.culprits
    drifts, summed, interferes, after = _stretches(problem, sites)
    bias = drifts * np.where(interferes | (not problem.suits_paths), 2, _LIGHTER_STRING * summed)
    strength = np.bincount(sources, 1 - (sites.fidelities**2).mean(axis=1), len(names))
    weights = losses if losses.any() else strength
    per_loss = weights @ (np.bincount(sources, bias, len(names)) / strength.clip(1e-300))
    # Losses may be known for the worst sources only, and count for more once much is lost.
    loss = max(losses.sum(), -np.log(max(retained, 1e-3)))
    lone = 2 * _lone_strings(problem, after) + _UNFOLLOWED * summed.max() ** 2
    squares = sum(term.coefficient**2 for term in problem.terms) * problem.slopes[2].mean()
    return DriftBias(float(per_loss / weights.sum() * loss), float(lone * squares))


def _stretches(problem: VarianceProblem, sites: Sites) -> _Stretches:
    """Uniform angles cannot average a drift away before its Z is first turned, if that is certain,
    nor after it is last turned, if it changes one term into another."""
    strings, drifting = [problem.program.paulis[k] for k in problem.rotations], problem.drifts > 0
    probes = list(compress(sites.probes, drifting))
    _, flip_of, felt = _anticommuting([p[0][:2] for p in probes], [*strings, *problem.terms])
    drifts = problem.drifts[drifting] * felt.max(axis=1)[flip_of]
    poles, pole_of, codes = _anticommuting([p[1][:2] for p in probes], strings)

    # Rotations and sites are numbered along one line, pole after pole.
    span, (pole, turning) = len(strings) + 1, np.nonzero(codes)
    turns, starts = pole * span + turning, pole_of * span
    places = starts + np.searchsorted(problem.rotations, sites.positions[drifting])
    stretch = np.searchsorted(turns, places)
    is_first, is_last = (stretch == np.searchsorted(turns, at) for at in (starts, starts + span))
    summed = np.bincount(stretch + pole_of, drifts)[stretch + pole_of].clip(max=1)

    terms = {term[:2] for term in problem.terms}
    is_certain = np.array([not x for x, _ in poles])
    mixes = np.zeros(len(poles), bool)
    for index in np.unique(pole_of[is_last]).tolist():
        mixes[index] = any((x ^ poles[index][0], z ^ poles[index][1]) in terms for x, z in terms)
    by_site = np.zeros((3, len(drifting)))
    by_site[:, drifting] = drifts, summed, is_first & is_certain[pole_of] | is_last & mixes[pole_of]
    later = zip(pole_of[~is_first], turning[stretch[~is_first] - 1], summed[~is_first], strict=True)
    after = {(*poles[int(pole)], int(rotation)): total for pole, rotation, total in later}
    return _Stretches(by_site[0], by_site[1], by_site[2] > 0, after)


def _anticommuting(
    paulis: list[tuple[int, int]], strings: Sequence[Bits]
) -> tuple[list[tuple[int, int]], np.ndarray, np.ndarray]:
    """The distinct Paulis, the place of each among them, and a table (distinct, strings)."""
    places: dict[tuple[int, int], int] = {}
    place_of = np.array([places.setdefault(pauli, len(places)) for pauli in paulis])
    packed = pack(strings, wires := support(strings))
    probes = np.zeros((len(places), 4, packed.shape[1]), np.uint64)
    probes[:, 0] = pack(list(places), wires)
    return list(places), place_of, read_codes(as_probes(probes), packed)


def _lone_strings(problem: VarianceProblem, after: dict[tuple[int, int, int], float]) -> float:
    """The variance, for each unit of Σc², of the heaviest paths that drift ends at a lone Z."""
    terms = sorted(problem.terms, key=lambda term: -abs(term.coefficient))[:_FOLLOWED_TERMS]
    weights = {(*term[:2], 0): 1.0 for term in terms}  # by string and the rotations passed
    total = 0.0
    for index in reversed(range(len(problem.rotations))):
        axis = problem.program.paulis[problem.rotations[index]]
        halves: defaultdict[tuple[int, int, int], float] = defaultdict(float)
        for x, z, passed in [key for key in weights if anticommute(key, axis)]:
            weight = weights.pop((x, z, passed))
            total += weight * passed * after.get((x, z, index), 0.0) ** 2
            halves[x, z, passed + 1] += weight / 2
            halves[x ^ axis[0], z ^ axis[1], passed + 1] += weight / 2
        for key, weight in halves.items():
            if weight >= _LIGHTEST_FOLLOWED:
                weights[key] = weights.get(key, 0.0) + weight
    return total / len(terms)
