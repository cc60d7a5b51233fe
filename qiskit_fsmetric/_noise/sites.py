"""Lowers a circuit together with its noise channels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from qiskit.circuit import QuantumCircuit

from .._ir import IDENTITY, Lowering, Pauli, Program, anticommute, leaves, pack, support
from .channels import Channel, as_numbered, by_instruction
from .noisy_frame import NoisyFrame

_HAS_BIT = (np.arange(16) >> np.arange(4)[:, None] & 1).astype(float)


@dataclass(frozen=True, eq=False)
class Sites:
    """Channels among a Program's rotations, in order; by default none.

    Bit k of a string's code at a site says whether it anticommutes with probe k.
    """

    channels: Sequence[Channel] = ()
    probes: Sequence[tuple[Pauli, ...]] = ()
    positions: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """How many rotations come before each."""
    fidelities: np.ndarray = field(default_factory=lambda: np.zeros((0, 16)))
    """The factor on a string, by site and code."""
    twirled: bool = False
    """Whether some channel may have been replaced by a Pauli channel."""
    tilt: float = 0.0
    """The largest share of a string that such a channel would have turned into another."""
    drifts: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """For each site: a string S with its pole's code also gives rise to drift · S · pole."""
    poles: Sequence[Pauli] = ()
    """The signed, pulled-back Pauli along which each site drifts; the identity if it does not."""

    def pole_codes(self) -> np.ndarray:
        """The code of each site's pole."""
        codes = (
            sum(anticommute(pole, probe) << k for k, probe in enumerate(probes))
            for pole, probes in zip(self.poles, self.probes, strict=True)
        )
        return np.fromiter(codes, np.uint8, len(self.poles))

    def packed(self, wires: int) -> tuple[np.ndarray, np.ndarray]:
        """The sites that touch the mask `wires`, and their probes (sites, 4, words)."""
        near = [site for site, probes in enumerate(self.probes) if support(probes) & wires]
        strings = [p for site in near for p in (*self.probes[site], IDENTITY, IDENTITY)[:4]]
        packed = pack(strings, wires)
        return np.array(near, np.intp), packed.reshape(len(near), 4, packed.shape[1])

    def erased(self) -> list[tuple[int, Pauli]]:
        """The position and probe wherever anticommuting with it loses a string altogether."""
        fatal = np.argwhere(np.abs(self.fidelities) @ _HAS_BIT.T == 0).tolist()
        return [
            (int(self.positions[site]), probe)
            for site, k in fatal
            for probe in self.probes[site][k : k + 1]
        ]


def lower_with_noise(
    source: QuantumCircuit | Program, channels: Sequence[Channel], *, exact: bool = False
) -> tuple[Program, Sites]:
    """Lower a circuit, or a Program's circuit again, and place the channels.

    With `exact` no channel is twirled, but constant angles that would cancel may remain. Channels
    that drift are always placed exactly.
    """
    circuit, parameters, logical_wires = (
        (source.circuit, source.parameters, source.logical_wires)
        if isinstance(source, Program)
        else (source, None, None)
    )
    circuit = as_numbered(circuit, channels)
    lowering = Lowering(circuit, parameters)
    exact = exact or any(channel.drift for channel in channels)
    frame = lowering.frame = NoisyFrame(circuit.num_qubits, exact)
    waiting = by_instruction(channels)

    def add_channels(index: int) -> None:
        for channel in waiting[index]:
            frame.add(channel)

    for leaf in leaves(circuit, before=add_channels):
        lowering.apply(*leaf)
    # The last channels act in the basis of the observable, so the gauge has to go first.
    frame.finish()
    add_channels(len(circuit.data))
    sites = frame.sites
    return lowering.finish(logical_wires), Sites(
        [site.channel for site in sites],
        [site.probes for site in sites],
        np.array([site.position for site in sites], np.int64),
        np.array([site.fidelities() for site in sites]).reshape(-1, 16),
        frame.twirled,
        max((site.tilt() for site in sites), default=0.0) if frame.twirled else 0.0,
        np.array([site.channel.drift for site in sites]),
        [site.pole for site in sites],
    )
