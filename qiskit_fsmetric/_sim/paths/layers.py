"""Sorts rotations and noise into layers counted from the observable, whatever the gate order."""

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import parity


@inlined
def _latest_clash(
    probes: np.ndarray, strings: np.ndarray, layers: np.ndarray, stop: int, layer: int
) -> int:
    """The highest layer, `layer` or above, of `strings[:stop]` that anticommute with a probe."""
    for other in range(stop - 1, -1, -1):
        if layers[other] > layer:
            for k in range(probes.shape[0]):
                for m in range(strings.shape[1]):
                    bits = np.uint64(0)
                    for word in range(strings.shape[2]):
                        bits ^= probes[k, word] & strings[other, m, word]
                    if parity(bits):
                        layer = layers[other]
    return layer


@kernel
def assign_layers(
    strings: np.ndarray,
    probes: np.ndarray,
    terms: int,
    sites: np.ndarray,
    site_probes: np.ndarray,
    follows: np.ndarray,
    layers: np.ndarray,
    site_layers: np.ndarray,
) -> None:
    """Give each rotation and noise site the first layer that anticommutation allows.

    `strings` holds the terms, in layer 0, and then the rotations, last first; `follows` counts
    how many of them come before each site in that order. A site is walked after the rotations of
    its layer, and gets −1 if no path can feel it.
    """
    site = 0
    for count in range(terms, len(strings) + 1):
        while site < len(sites) and follows[site] == count:
            site_layers[site] = _latest_clash(
                site_probes[site], strings, layers, count, variable(-1)
            )
            site += 1
        if count < len(strings):
            layer = _latest_clash(probes[count], strings, layers, count, variable(0))
            layers[count] = 1 + _latest_clash(
                probes[count], sites, site_layers, variable(site), layer
            )
