"""Joins the noise sites of one layer that read the same two qubits into one table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Fused(NamedTuple):
    """Sites as tables over the code of their leader, which is the site whose probes are read."""

    leaders: np.ndarray  # indices of sites
    block: np.ndarray  # for each site, its position in `leaders`
    site_fidelities: np.ndarray  # (sites, 16)
    block_fidelities: np.ndarray  # (leaders, 16)


def fuse(probes: np.ndarray, layers: np.ndarray, fidelities: np.ndarray) -> Fused:
    """Fuse sites with `probes` (sites, 4, words): a routing swap's gates then cost one look-up."""
    size = 8 * probes.shape[2]
    raw = probes.tobytes()
    keys = [int.from_bytes(raw[at : at + size]) for at in range(0, len(raw), size)]
    leaders: list[int] = []
    spans: list[dict[int, int]] = []
    # The blocks of each layer that can express a probe as a product of their own.
    holders: dict[tuple[int, int], list[int]] = {}
    block = np.zeros(len(probes), np.intp)
    products = np.zeros((len(probes), 4), np.uint8)
    widest_first = np.argsort(-probes.any(axis=2).sum(axis=1), kind="stable").tolist()
    layer_of = layers.tolist()
    for site in widest_first:
        own = keys[4 * site : 4 * site + 4]
        for index in holders.get((layer_of[site], max(own)), ()):
            if all(key in spans[index] for key in own):
                break
        else:
            index = len(leaders)
            leaders.append(site)
            spans.append(_products(own))
            for key in spans[index]:
                holders.setdefault((layer_of[site], key), []).append(index)
        block[site] = index
        products[site] = [spans[index][key] for key in own]

    bits = np.bitwise_count(products[:, None, :] & np.arange(16, dtype=np.uint8)[:, None]) & 1
    site_fidelities = np.take_along_axis(
        fidelities, bits @ np.array([1, 2, 4, 8], np.uint8), axis=1
    )
    block_fidelities = np.ones((len(leaders), 16))
    np.multiply.at(block_fidelities, block, site_fidelities)
    return Fused(np.array(leaders, np.intp), block, site_fidelities, block_fidelities)


def _products(keys: Sequence[int]) -> dict[int, int]:
    """Every product of the probes, with the mask of its factors."""
    products = {0: 0}
    for k, key in enumerate(keys):
        if key not in products:
            products |= {known ^ key: mask | 1 << k for known, mask in products.items()}
    return products
