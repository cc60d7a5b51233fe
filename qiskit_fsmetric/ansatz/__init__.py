"""The circuits of the two papers, and families that other packages add."""

from .data_ansatz import Ansatz
from .families import (
    efficient_su2_full,
    hea_ring,
    mps_brick,
    real_amplitudes_linear,
    reuploading,
    sculpture,
    ttn,
    two_local_ryrz,
)
from .registry import STUDY_FAMILIES, family, family_names

__all__ = [
    "STUDY_FAMILIES",
    "Ansatz",
    "efficient_su2_full",
    "family",
    "family_names",
    "hea_ring",
    "mps_brick",
    "real_amplitudes_linear",
    "reuploading",
    "sculpture",
    "ttn",
    "two_local_ryrz",
]
