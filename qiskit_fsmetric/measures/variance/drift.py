"""The Pauli part of the noise, and how far the drift towards |0⟩ that it lacks can move a figure.

Relaxation takes Z to f·Z + d·I, and a Pauli channel leaves out the d. The string that has lost its Z
interferes with the others, which makes a bias of the order of d, unless uniform angles average that
away. There remains its own weight, of the order of d², which later noise spares.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from ..._ir import as_probes, pack, read_codes, support
from ..._noise import Channel, NoiseSource, circuit_channels

if TYPE_CHECKING:
    from .problem import VarianceProblem

# `python benchmarks/noise_accuracy.py drift` measures how well these factors cover the full model.
_LIGHTER_STRING = 6.0  # how much likelier a string is to end on |0⟩ once it has lost a Z
_LAST_ROTATIONS = 4.0  # the derivatives that a lone Z carries, when drift ends its path


def pauli_channels(circuit: QuantumCircuit, noise: NoiseSource) -> tuple[list[Channel], np.ndarray]:
    """The full model's channels without their drift, and the size of the drift of each."""
    channels = circuit_channels(circuit, noise.twirled(gates=False), relaxation=True)
    drifts = [
        noise.misreading(c.wires[0], "measure").drift if c.kind == "readout" else c.drift
        for c in channels
    ]
    return [c._replace(drift=0.0) if c.drift else c for c in channels], np.abs(drifts)


class DriftBias(NamedTuple):
    share: float = 0.0
    """Of the noisy figure."""
    floor: float = 0.0
    """What drift may add to it, however little is left."""


def drift_bias(problem: VarianceProblem, losses: np.ndarray, retained: float) -> DriftBias:
    """Return the most by which drift is likely to move the mean square, given the sources' loss."""
    sites, losses = problem.sites, losses.clip(0)
    if sites is None or not problem.drifts.any():
        return DriftBias()
    names, sources = problem.culprits
    summed, interferes = _stretches(problem)
    bias = problem.drifts * np.where(interferes, 2 + 2 * problem.mixing, _LIGHTER_STRING * summed)
    strength = np.bincount(sources, 1 - (sites.fidelities**2).mean(axis=1), len(names))
    weights = losses if losses.any() else strength
    per_loss = weights @ (np.bincount(sources, bias, len(names)) / strength.clip(1e-300))
    # Losses are known for the worst sources only, and count for more once much is lost.
    loss = max(losses.sum(), -np.log(max(retained, 1e-3)))
    exposure = (weights / strength.clip(1e-300) / (weights.sum() / loss if loss else 1)).clip(max=1)
    longest = (exposure[sources] * summed**2).max()
    squares = sum(term.coefficient**2 for term in problem.terms)
    floor = _LAST_ROTATIONS * longest * squares * problem.slopes[2].mean()
    return DriftBias(float(per_loss / weights.sum() * loss), float(floor))


def _stretches(problem: VarianceProblem) -> tuple[np.ndarray, np.ndarray]:
    """For each site, the drift that adds up with its own, and whether it acts in first order.

    Drifts add up along one Z, between two rotations that turn it. Uniform angles cannot average
    one away before the first such rotation if Z is then certain or, given several terms, after the
    last.
    """
    sites, drifts = problem.sites, problem.drifts
    assert sites is not None
    drifting, places = np.flatnonzero(drifts), {}  # type: ignore[var-annotated]
    poles = [sites.probes[site][1][:2] for site in drifting.tolist()]
    pole_of = np.array([places.setdefault(pole, len(places)) for pole in poles])
    strings = [problem.program.paulis[k] for k in problem.rotations]
    wires = support(strings)
    probes = np.zeros((len(places), 4, pack(strings[:1], wires).shape[1]), np.uint64)
    probes[:, 0] = pack(list(places), wires)
    pole, turning = np.nonzero(read_codes(as_probes(probes), pack(strings, wires)))
    # Rotations and sites are numbered along one line, pole after pole.
    span = len(strings) + 1
    turns, starts = pole * span + turning, pole_of * span
    stretch = np.searchsorted(
        turns, starts + np.searchsorted(problem.rotations, sites.positions[drifting])
    )
    is_first = stretch == np.searchsorted(turns, starts)
    is_last = stretch == np.searchsorted(turns, starts + span)
    is_certain = is_first & np.array([not flips for flips, _ in poles])

    summed, interferes = np.zeros(len(drifts)), np.zeros(len(drifts), bool)
    summed[drifting] = np.bincount(stretch + pole_of, drifts[drifting])[stretch + pole_of]
    interferes[drifting] = is_certain | is_last & bool(problem.mixing)
    return summed.clip(max=1), interferes | (not problem.suits_paths)
