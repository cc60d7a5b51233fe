"""The one description of each measure, for settings, reports, passes and plots."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._ir import Program
from .._util.limits import work_limit
from ..errors import UnsupportedCircuitError
from .figures import (
    Point,
    kl_point,
    kl_text,
    log_kappa_point,
    log_kappa_text,
    mean_point,
    mean_text,
    retained_text,
)
from .kl_expressibility import expressibility
from .metric_conditioning import conditioning
from .meyer_wallach import entangling_capability
from .variance.measure import gradient_variance

Options = dict[str, Any]


@dataclass(frozen=True)
class Measure:
    """A measure as a report takes it. A new one also needs a field of its name in `Stage`."""

    name: str
    function: Callable[..., Any]
    settings: Mapping[str, str]
    """The setting behind each keyword, besides `wrt`, `inputs`, `distribution` and `seed`."""
    heading: str
    text: Callable[..., str]
    axis_label: str
    point: Callable[..., Point]
    by_default: bool = True
    noisy: bool = False

    @property
    def ideal_name(self) -> str:
        return self.name.removeprefix("noisy_")

    def options(self, settings: object) -> Options:
        """Return the keywords that the settings give to the function."""
        names = {
            **self.settings,
            **{name: name for name in ("wrt", "inputs", "distribution", "seed")},
        }
        given = {keyword: getattr(settings, name) for keyword, name in names.items()}
        return {keyword: value for keyword, value in given.items() if value is not None}

    def depends_on_state_alone(self, options: Options) -> bool:
        """Whether circuits that prepare the same state share the result."""
        return not self.noisy and options.get("approx") != "block-diag"

    def evaluate(self, program: Program, options: Options, limit: float) -> Any:
        """Run on as many samples as fit in `limit`, unless `options` fix their number."""
        require_parameters(program)
        if "observable" in self.settings:
            options = {"observable_layout": "logical", **options}
        with work_limit(limit):
            return self.function(program, **options)

    def with_noise(self, by_default: bool = False) -> Measure:
        name, heading = f"noisy_{self.name}", f"noisy {self.heading}"
        return replace(self, name=name, heading=heading, by_default=by_default, noisy=True)


def require_parameters(program: Program) -> None:
    if not program.circuit.num_parameters:
        raise UnsupportedCircuitError("The circuit has no parameters.")


CONDITIONING = Measure(
    "conditioning",
    conditioning,
    {"approx": "approx", "samples": "conditioning_samples"},
    *("log κ", log_kappa_text, "log κ, median and quartiles", log_kappa_point),
)
EXPRESSIBILITY = Measure(
    "expressibility",
    expressibility,
    {"pairs": "pairs", "bins": "bins"},
    *("KL", kl_text, "KL ± standard error", kl_point),
)
GRADIENT_VARIANCE = Measure(
    "gradient_variance",
    gradient_variance,
    {"observable": "observable", "samples": "samples"},
    *("grad. variance", mean_text, "Mean ± standard error", mean_point),
)
_IN_ORDER = (
    *(CONDITIONING, CONDITIONING.with_noise(), EXPRESSIBILITY, EXPRESSIBILITY.with_noise()),
    Measure(
        "entangling_capability",
        entangling_capability,
        {},
        *("entanglement", mean_text, "Mean ± standard error", mean_point),
        by_default=False,
    ),
    GRADIENT_VARIANCE,
    replace(GRADIENT_VARIANCE.with_noise(True), heading="retained", text=retained_text),
)
MEASURES = {measure.name: measure for measure in _IN_ORDER}
