"""What kernels do with packed Pauli strings, which they keep as columns of (words, strings).

A stored string stands for the Hermitian one of X^x Z^z and i·X^x Z^z.
"""

import numpy as np

from ..._util.jit import inlined, kernel
from ..._util.simd import parity

HALF = np.uint64(32)
X_BITS = np.uint64(0xFFFFFFFF)


@inlined
def odd(mask: np.ndarray, string: np.ndarray) -> bool:
    """Whether two rows of words have an odd number of bits in common."""
    common = np.uint64(0)
    for word in range(len(mask)):
        common ^= mask[word] & string[word]
    return parity(common) == 1


@inlined
def any_bit(string: np.ndarray) -> bool:
    bits = np.uint64(0)
    for word in range(len(string)):
        bits |= string[word]
    return bool(bits)


@kernel
def read_codes(probes: np.ndarray, strings: np.ndarray, codes: np.ndarray) -> None:
    """Set bit k of the first strings' `codes` where they anticommute with probe k."""
    codes[:] = 0
    for word in range(probes.shape[1]):
        a, b, c, d = probes[0, word], probes[1, word], probes[2, word], probes[3, word]
        row = strings[word]
        if b | c | d:
            for i in range(len(codes)):
                low = parity(row[i] & a) | parity(row[i] & b) << 1
                codes[i] ^= low | parity(row[i] & c) << 2 | parity(row[i] & d) << 3
        elif a:
            for i in range(len(codes)):
                codes[i] ^= parity(row[i] & a)


@kernel
def find_code(codes: np.ndarray, wanted: int, places: np.ndarray) -> int:
    """List the places of one code, and return their number."""
    count = np.uint64(0)
    for i in range(len(codes)):
        places[count] = i
        count += np.uint64(codes[i] == wanted)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def widened(array: np.ndarray, rows: int) -> np.ndarray:
    """Copy a matrix into one with more rows."""
    larger = np.empty((rows, array.shape[1]), array.dtype)
    source, target = array.ravel(), larger.ravel()
    for i in range(len(source)):
        target[i] = source[i]
    return larger
