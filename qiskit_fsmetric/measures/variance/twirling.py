"""How far a noisy figure can be off, where a tilted channel was replaced by a Pauli channel."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import xor

import numpy as np

from ..._ir import Bits, as_probes, pack, read_codes, set_bits, support
from ..._noise import Sites

_ANTICOMMUTES = np.bitwise_count(np.arange(16)[:, None] & np.arange(16)) & 1


def bias_per_loss(
    sites: Sites, sources: np.ndarray, paulis: list[Bits], rotations: list[int], mixing: float
) -> np.ndarray:
    """For each source of noise, the relative bias that twirling can add per unit of its loss.

    The true channel turns a share t of a string into another. That one interferes with an ordinary
    path only if their product leaves the state there as it is or, given several terms, commutes
    with all later rotations. The bias is then of the order of 2t, and elsewhere of t².
    `mixing` is 0 for one term, and else the size of all terms over that of the ones that vary.
    """
    count = sources.max(initial=-1) + 1
    if not sites.twirled or not rotations:
        return np.zeros(count)
    placed = zip(sites.channels, sites.probes, sites.fidelities.tolist(), strict=True)
    shares = np.array(
        [
            _turned_share(c.fidelities, frozenset(lengths), len(probes) == 2 * len(c.wires))
            for c, probes, lengths in placed
        ]
    )
    bias = shares**2
    strings = [paulis[k] for k in rotations]
    near, packed = sites.packed(support(strings))
    tilted = shares[near] > 0
    codes = read_codes(as_probes(packed[tilted]), pack(strings, support(strings)))
    for site, own in zip(near[tilted], codes, strict=True):
        split = np.searchsorted(rotations, sites.positions[site])
        probes = sites.probes[site]
        products = range(1, 1 << len(probes))
        diagonal = [p for p in products if not reduce(xor, (probes[k][0] for k in set_bits(p)))]
        if mixing and _any_commutes(products, own[split:]):
            bias[site] = (1 + mixing * shares[site]) ** 2 - 1
        elif _any_commutes(diagonal, own[:split]):
            bias[site] = 2 * shares[site]
    loss = np.bincount(sources, 1 - (sites.fidelities**2).mean(axis=1), count)
    return np.bincount(sources, bias, count) / loss.clip(1e-300)


def _any_commutes(products: Sequence[int], codes: np.ndarray) -> bool:
    """Whether one of these products of a site's probes commutes with all strings of these codes."""
    return not _ANTICOMMUTES[list(products)][:, np.unique(codes)].any(axis=1).all()


@lru_cache(maxsize=4096)
def _turned_share(
    fidelities: tuple[float, ...], lengths: frozenset[float], is_alone: bool
) -> float:
    """Infer the largest t from the lengths that the twirled channel leaves the strings."""
    mixed = [
        f
        for f in lengths.difference(fidelities)
        if min(abs(f - abs(g)) for g in fidelities) > 1e-12
    ]
    if not mixed:
        return 0.0
    # One-qubit noise that is read on two wires mixes with the identity too.
    factors = fidelities[is_alone:]
    low, high = min(factors), max(factors)
    return max(
        max((high**2 - f**2) * (f**2 - low**2), 0) ** 0.5 / ((high + low) * f) for f in mixed
    )
