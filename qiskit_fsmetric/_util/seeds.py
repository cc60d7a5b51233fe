"""Seeds, and the independent random streams of one seed."""

import secrets
from enum import IntEnum

import numpy as np

from .checks import check_count


class Stream(IntEnum):
    """Stored runs resume from these numbers, so none may change."""

    NETWORK_WEIGHTS = 0
    META_BATCHES = 1
    READOUT_WEIGHTS = 2
    EPOCH_ORDER = 3
    TASK_START = 4
    MONITORED_ROWS = 5

    def generator(self, seed: int, *index: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value, *index])


def resolve_seed(seed: int | None) -> int:
    """Return the user's seed, or draw one for the caller to record."""
    return secrets.randbits(31) if seed is None else check_count("seed", seed, minimum=0)
