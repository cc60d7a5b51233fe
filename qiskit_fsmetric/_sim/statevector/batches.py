"""How many states go into one chunk of work."""

from collections.abc import Callable

import numpy as np

from ..._util.limits import OPERATIONS_PER_SECOND
from ..._util.threads import is_well_split
from ..chunks import CHUNK_BYTES, map_samples

_LONG_WORK = OPERATIONS_PER_SECOND / 2
_LONG_CHUNK_BYTES = 1 << 23


def map_states(
    work: Callable[[int, int], np.ndarray], count: int, size: float, cost: float, what: str
) -> np.ndarray:
    """`map_samples`, in longer chunks if there are many, since each one's Python holds the GIL."""
    nested = is_well_split()
    room = _LONG_CHUNK_BYTES if nested or count * cost > _LONG_WORK else CHUNK_BYTES
    # Work that costs nothing is cut only to fit the memory.
    cost = 0 if nested else cost
    return map_samples(work, count, size=size, cost=cost, what=what, chunk_bytes=room)
