"""Pauli strings packed into machine words: X bits of 32 wires below, their Z bits above."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .pauli import set_bits

Bits = tuple[Any, ...]  # starts with the X and Z masks of a string


def support(strings: Sequence[Bits]) -> int:
    """The mask of wires that any of the strings acts on."""
    mask = 0
    for string in strings:
        mask |= string[0] | string[1]
    return mask


def pack(strings: Sequence[Bits], wires: int) -> np.ndarray:
    """Pack the strings, restricted to the mask `wires`, into an array (strings, words)."""
    length = wires.bit_length() // 8 + 1
    kept = list(set_bits(wires))
    words = max(1, -(-len(kept) // 32))
    raw = b"".join([(s[k] & wires).to_bytes(length, "little") for s in strings for k in (0, 1)])
    masks = np.frombuffer(raw, np.uint8).reshape(len(strings), 2, length)
    bits = np.zeros((len(strings), 2, 32 * words), np.uint8)
    bits[..., : len(kept)] = np.unpackbits(masks, axis=-1, bitorder="little")[..., kept]
    halves = np.packbits(bits, axis=-1, bitorder="little").view("<u4").astype(np.uint64)
    return halves[:, 0] | halves[:, 1] << np.uint64(32)


def as_probes(packed: np.ndarray) -> np.ndarray:
    """Swap X and Z, so that the parity of `probe & string` says whether the two anticommute."""
    return packed << np.uint64(32) | packed >> np.uint64(32)


def read_codes(probes: np.ndarray, strings: np.ndarray) -> np.ndarray:
    """For probes (sites, 4, words), the 4-bit code (sites, strings) that each string gives."""
    codes = np.zeros((len(probes), len(strings)), np.uint8)
    for k in range(4):
        for word in range(strings.shape[1]):
            codes ^= (np.bitwise_count(probes[:, k, word, None] & strings[:, word]) & 1) << k
    return codes
