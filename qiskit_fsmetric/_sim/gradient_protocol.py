"""What a source of one observable's gradients offers."""

from typing import Protocol

import numpy as np

from .protocol import Costed


class Gradients(Costed, Protocol):
    def gradients(self, rows: np.ndarray) -> np.ndarray:
        """Return the derivatives by every parameter, (rows, parameters)."""
