"""Chooses a sample count where the user gave none."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .._util.limits import affordable

Result = TypeVar("Result")


class Counts(NamedTuple):
    """The sample counts that suit a method."""

    fewest: int
    first: int  # the first round, if it is affordable
    generous: int  # the first round, if it takes no noticeable time
    most: int


STATE_COUNTS = Counts(1 << 4, 1 << 10, 1 << 10, 1 << 16)
PATH_COUNTS = Counts(1 << 11, 1 << 14, 1 << 18, 1 << 22)

_WANTED_ERROR = 0.02  # relative standard error
_UNNOTICED_WORK, _MOST_WORK = 5e8, 1e10  # operations in one round
_DEFAULT_WORK, _SCARCE_WORK = 5e10, 1.5e11


def refined(
    estimate: Callable[[int], Result],
    relative_error: Callable[[Result], float],
    counts: Counts,
    work: float,
) -> Result:
    """Estimate, then again from more samples while the error is large and the work is modest.

    `work` is the cost of one sample. Counts are powers of two, so that results which agree to
    rounding choose the same count.
    """
    most = _power_of_two(min(counts.most, _MOST_WORK / work, affordable(work)))
    samples = max(counts.first, _power_of_two(min(counts.generous, _UNNOTICED_WORK / work)))
    samples = max(counts.fewest, min(samples, most))
    result = estimate(samples)
    while samples < most and (error := relative_error(result)) > _WANTED_ERROR:
        # Aiming below the wanted error makes one more round enough, as a rule.
        samples = _power_of_two(min(2.5 * samples * (error / _WANTED_ERROR) ** 2, most))
        result = estimate(samples)
    return result


def fitting_count(work: float, *, scarce: bool = False) -> int:
    """Return how many items of this cost a measure takes on by default, within the work limit.

    It works longer where they are `scarce`: too few, otherwise, for a useful error bar.
    """
    return min(affordable(work), int((_SCARCE_WORK if scarce else _DEFAULT_WORK) / max(work, 1)))


def _power_of_two(at_most: float) -> int:
    return 1 << max(int(at_most), 1).bit_length() - 1
