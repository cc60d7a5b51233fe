"""Draws Pauli errors, and tells which signs they flip.

An error commuted to the end of the circuit reverses each later rotation that it anticommutes
with, and then each such term of the observable. So a noisy run is an ideal one at other angles.
"""

from collections.abc import Sequence

import numpy as np

from ..._ir import Bits, as_probes, pack, read_codes, support
from ..._noise import Sites
from ..blame import culprits

# Entry (e, c) is the sign that the product e of a site's Paulis gives a string with code c.
_SIGNS = 1.0 - 2 * (np.bitwise_count(np.arange(16)[:, None] & np.arange(16)) & 1)


class ErrorSampler:
    """Errors at the sites, acting on rotations followed by terms."""

    def __init__(self, rotations: Sequence[Bits], terms: Sequence[Bits], sites: Sites) -> None:
        strings = [*rotations, *terms]
        wires = support(strings)
        near, site_strings = sites.packed(wires)
        codes = read_codes(as_probes(site_strings), pack(strings, wires))
        codes *= np.arange(len(strings)) >= sites.positions[near, None]
        felt = codes.any(axis=1)
        self.sites = near[felt]
        self._codes = codes[felt]
        fidelities = sites.fidelities[self.sites]

        # Readout acts on the terms alone, so it needs no sampling.
        readout = np.array([sites.channels[site].kind == "readout" for site in self.sites], bool)
        factors = np.take_along_axis(fidelities[readout], self._codes[readout], axis=1)
        self.readout = factors.prod(axis=0)[len(rotations) :]

        self._cumulative = np.cumsum((fidelities @ _SIGNS / 16).clip(0)[:, 1:], axis=1)
        self.chances = self._cumulative[:, -1]
        self.sampled_chances = np.where(readout, 0, self.chances)

        names, sources = culprits(sites.channels)
        self._sources = sources[self.sites]
        rates = -np.log1p(-self.chances.clip(max=1 - 1e-12))
        self.source_chances = -np.expm1(-np.bincount(self._sources, rates, len(names)))
        """The chance that each source of noise errs at least once."""

    def signs(self, runs: int, generator: np.random.Generator) -> np.ndarray:
        """The signs (runs, rotations + terms) in that many noisy runs, without readout."""
        return self._signs(
            generator.random((runs, len(self.sites))) < self.sampled_chances, generator
        )

    def erring_signs(self, sources: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """The signs in runs with one source of noise each, given that it errs at least once."""
        chances = self.chances * (self._sources == sources[:, None])
        by_now = 1 - np.cumprod(1 - chances, axis=1)
        first = (by_now <= generator.random((len(sources), 1)) * by_now[:, -1:]).sum(axis=1)
        later = np.arange(len(self.sites)) - first[:, None]
        return self._signs(
            (later == 0) | (later > 0) & (generator.random(chances.shape) < chances), generator
        )

    def _signs(self, errs: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        run, site = np.divmod(np.flatnonzero(errs), len(self.sites))
        signs = np.ones((len(errs), self._codes.shape[1]))
        erring, starts = np.unique(run, return_index=True)
        signs[erring] -= 2 * np.bitwise_xor.reduceat(self._flips(site, generator), starts)
        return signs

    def _flips(self, site: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        marks = generator.random(len(site)) * self.chances[site]
        errors = 1 + (self._cumulative[site] < marks[:, None]).sum(axis=1, dtype=np.uint8)
        return np.bitwise_count(self._codes[site] & errors[:, None]) & 1
