"""SplitMix64, a random generator whose n-th word needs none of the words before it."""

import numpy as np

from .jit import inlined

STEP = np.uint64(0x9E3779B97F4A7C15)
"""What the state gains from one word to the next."""


@inlined
def scramble(state: np.uint64) -> np.uint64:
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
