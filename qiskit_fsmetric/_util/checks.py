"""Checks on arguments at the public boundary."""

from __future__ import annotations

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import InputError

if TYPE_CHECKING:
    import numpy as np

Choice = TypeVar("Choice", bound=str)

# Room for any seed or number of bins, while estimates of work and memory still fit a double.
_LARGEST_COUNT = 1e150


def check_count(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    if int(value) > _LARGEST_COUNT:
        raise InputError(f"{name} is too large: the limit is {_LARGEST_COUNT:.0e}.")
    return int(value)


def check_number(name: str, value: object, *, positive: bool = False) -> float:
    """Return `value` as a finite real number."""
    if not isinstance(value, numbers.Real) or not math.isfinite(value) or (positive and value <= 0):
        kind = "a finite number above 0" if positive else "a finite number"
        raise InputError(f"{name} must be {kind}, not {value!r}.")
    return float(value)


def check_tolerance(value: object) -> float | None:
    """Return a `tolerance` as None, or as a finite number of at least 0."""
    if value is None:
        return None
    if (tolerance := check_number("tolerance", value)) < 0:
        raise InputError(f"tolerance must not be negative, but is {tolerance}.")
    return tolerance


def check_choice(name: str, value: object, choices: Iterable[Choice]) -> Choice:
    """Return `value` if it is one of `choices`; otherwise suggest the nearest."""
    choices = list(choices)
    if isinstance(value, str) and value in choices:
        return choices[choices.index(value)]  # type: ignore[arg-type]
    near = difflib.get_close_matches(str(value), choices, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    listing = f" Choose from: {', '.join(choices)}." if len(choices) <= 20 else ""
    raise InputError(f"Unknown {name} {value!r}.{hint}{listing}")


def check_array(name: str, value: object) -> np.ndarray:
    """Return `value` as an array of finite doubles."""
    import numpy as np

    if hasattr(value, "detach"):
        value = value.detach()  # NumPy refuses a torch tensor that tracks gradients.
    try:
        if np.iscomplexobj(value):  # type: ignore[arg-type]
            raise TypeError("found complex numbers")
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}.") from error
    if not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        place = f" at index {list(index)}" if index else ""
        raise InputError(f"{name} must be finite, but holds {array[index]}{place}.")
    return array


def split_options(options: Mapping[str, object], *groups: Iterable[str]) -> list[dict[str, Any]]:
    """Return the options of each group of names, and refuse one that is in none."""
    for name in options:
        check_choice("option", name, [known for names in groups for known in names])
    return [{name: options[name] for name in names if name in options} for names in groups]
