"""From raw features to input angles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import torch

from .._ir import SplitCircuit
from .._util.checks import check_array, check_choice
from ..errors import InputError
from ..typing import FeatureScale
from .input_periods import HALF_TURN, input_range

LARGEST_FEATURE = 1e150


class FeatureScaling(torch.nn.Module):
    """Maps each feature to an angle, with constants learned from the training rows.

    "minmax" maps the training range to half the period with which the input enters the circuit:
    [0, π] for RX(x). It clips, since a rotation past either end would read as a value inside the
    range. "standard" gives mean 0 and variance 1. None changes nothing.
    """

    origin: torch.Tensor
    factor: torch.Tensor
    bounds: torch.Tensor

    def __init__(self, kind: FeatureScale | None, num_features: int) -> None:
        super().__init__()
        self.kind = None if kind is None else check_choice("scaling", kind, get_args(FeatureScale))
        self.register_buffer("origin", torch.zeros(num_features, dtype=torch.float64))
        # NaN marks a scaling that is still to be learned, in a way that state_dict carries.
        factor = 1.0 if kind is None else math.nan
        self.register_buffer("factor", torch.full((num_features,), factor, dtype=torch.float64))
        self.register_buffer("bounds", _half_turns(num_features))
        self.register_load_state_dict_pre_hook(_add_bounds)
        self.register_state_dict_post_hook(_omit_usual_bounds)

    def fit(self, features: np.ndarray, split: SplitCircuit) -> FeatureScaling:
        """Learn the constants. A feature that never varies always gets one angle."""
        if self.kind is None:
            return self
        if self.kind == "minmax":
            self.bounds = torch.from_numpy(input_range(split))
            low, high = self.bounds.numpy()
            origin, unit = features.min(axis=0), np.ptp(features, axis=0) / (high - low)
        else:
            origin, unit = features.mean(axis=0), features.std(axis=0)
        varies = np.ptp(features, axis=0) > 0
        self.origin = torch.from_numpy(origin)
        self.factor = torch.from_numpy(np.divide(1, unit, out=np.zeros_like(unit), where=varies))
        return self

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        angles = (features - self.origin) * self.factor
        low, high = self.bounds
        return (low + angles).clamp(low, high) if self.kind == "minmax" else angles


def _half_turns(count: int) -> torch.Tensor:
    return torch.tensor([[0.0] * count, [HALF_TURN] * count], dtype=torch.float64)


def _add_bounds(scaling: FeatureScaling, state: dict[str, Any], prefix: str, *_: object) -> None:
    state.setdefault(f"{prefix}bounds", _half_turns(len(scaling.origin)))


def _omit_usual_bounds(
    scaling: FeatureScaling, state: dict[str, Any], prefix: str, *_: object
) -> None:
    """A state without bounds means [0, π]. Saved runs know their meta-model by its state."""
    if scaling.bounds.equal(_half_turns(len(scaling.origin))):
        del state[f"{prefix}bounds"]


def feature_names(table: Any) -> tuple[str, ...] | None:
    """Return the column names of a DataFrame, or the labels of one of its rows."""
    labels = list(table.keys()) if hasattr(table, "iloc") else []
    return tuple(labels) if labels and all(isinstance(name, str) for name in labels) else None


def feature_array(table: Any, count: int, names: Sequence[str] | None = None) -> np.ndarray:
    """Return raw features (..., count). Named columns are taken by name, never by position."""
    found = feature_names(table)
    if names is not None and found is not None and found != tuple(names):
        if missing := [name for name in names if name not in found]:
            raise InputError(f"The data lacks the columns {missing}; it has {list(found)}.")
        table = table[list(names)]
    features = check_array("The data", table)
    if features.shape[-1:] != (count,) or not features.size:
        raise InputError(
            f"The data must have one or more rows of {count} features, one for each input of "
            f"the circuit, but has the shape {features.shape}."
        )
    if np.abs(features).max() > LARGEST_FEATURE:
        raise InputError(
            f"The data holds values beyond ±{LARGEST_FEATURE:g}, which would overflow."
        )
    return features.copy()
