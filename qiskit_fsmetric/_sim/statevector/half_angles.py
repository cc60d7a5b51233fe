"""The cosines and tangents that the rotation kernel takes in place of angles."""

from math import factorial, pi
from typing import NamedTuple

import numpy as np

from ..._util.jit import kernel
from ..._util.simd import at

_SMALLEST_COSINE = 1e-17
_PI_TAIL = 1.2246467991473532e-16
_SERIES_TERMS = 11
_SINE = np.array([(-1) ** k / factorial(2 * k + 1) for k in range(_SERIES_TERMS)[::-1]])
_COSINE = np.array([(-1) ** k / factorial(2 * k) for k in range(_SERIES_TERMS)[::-1]])


class HalfAngles(NamedTuple):
    """cos and tan of φ/2, (samples, rotations). The sign of a cosine, a global phase, is lost."""

    cosines: np.ndarray
    tangents: np.ndarray


def half_angles(angles: np.ndarray) -> HalfAngles:
    cosines, tangents = np.empty((2, *angles.shape))
    _fill_half_angles(angles.ravel(), cosines.reshape(-1), tangents.reshape(-1))
    return HalfAngles(cosines, tangents)


@kernel
def _fill_half_angles(angles: np.ndarray, cosines: np.ndarray, tangents: np.ndarray) -> None:
    # Taylor series on [−π/2, π/2], because this loop vectorises and calls to libm do not.
    for k in range(len(angles)):
        turns = np.rint(angles[k] * (0.5 / pi))
        half = 0.5 * angles[k] - turns * pi - turns * _PI_TAIL
        square = half * half
        sine = cosine = 0.0
        for term in range(_SERIES_TERMS):
            sine = sine * square + at(_SINE, term)
            cosine = cosine * square + at(_COSINE, term)
        cosine = cosine if abs(cosine) > _SMALLEST_COSINE else _SMALLEST_COSINE
        cosines[k], tangents[k] = cosine, sine * half / cosine
    for k in range(len(angles)):
        if abs(angles[k]) > 1e4:
            cosines[k], tangents[k] = np.cos(0.5 * angles[k]), np.tan(0.5 * angles[k])
