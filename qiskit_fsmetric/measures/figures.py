"""Each measure's main figure, as short text and as a point with its error bar."""

import math
from typing import NamedTuple

from .._util.text import with_error
from .kl_expressibility import Expressibility
from .metric_conditioning import Conditioning
from .meyer_wallach import EntanglingCapability
from .spectrum import LOG_KAPPA_CAP
from .variance.result import GradientVariance


def log_kappa_text(result: Conditioning) -> str:
    if math.isinf(result.log_kappa):
        return "∞"
    if result.is_unresolved and not result.saturated:
        return f"{result.log_kappa:.1f} (unresolved)"
    error = result.stderr.get("log_kappa", math.inf)
    if result.saturated or not 1e-9 < error < math.inf:
        return f"{'≥ ' if result.saturated else ''}{result.log_kappa:.1f}"
    return with_error(result.log_kappa, error)


def kl_text(result: Expressibility) -> str:
    return (
        f"≥ {result.lower_bound:.2g}"
        if result.stderr is None
        else with_error(result.kl, result.stderr)
    )


def mean_text(result: GradientVariance | EntanglingCapability) -> str:
    if result.stderr is None:
        return f"≤ {result.mean:.1e}"
    return with_error(result.mean, result.stderr)


def retained_text(result: GradientVariance) -> str:
    if result.retained is None:
        return "n/a"
    if result.retained_stderr is None:
        return f"≤ {100 * result.retained:.3g}%" if result.retained < 1 else "unresolved"
    if result.retained > 1:
        return f"{with_error(result.retained, result.retained_stderr)} × ideal"
    return f"{with_error(100 * result.retained, 100 * result.retained_stderr)}%"


class Point(NamedTuple):
    value: float
    below: float = 0.0
    above: float = 0.0
    bound: str | None = None  # the marker of a value that is only a bound


def log_kappa_point(result: Conditioning) -> Point:
    if math.isinf(result.log_kappa):
        return Point(LOG_KAPPA_CAP, bound="∞")
    (low, high), middle = result.quartiles["log_kappa"], result.log_kappa
    return Point(middle, middle - low, high - middle, "≥" if result.saturated else None)


def kl_point(result: Expressibility) -> Point:
    if result.stderr is None:
        return Point(result.lower_bound or 0.0, bound="≥")
    return Point(result.kl, result.stderr, result.stderr)


def mean_point(result: GradientVariance | EntanglingCapability) -> Point:
    mean, error = result.mean, result.stderr
    return Point(mean, bound="≤") if error is None else Point(mean, error, error)
