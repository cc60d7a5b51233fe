"""The result of `forecast`."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from ..._io.files import write_atomically
from ...typing import FilePath
from .display import forecast_fragment, forecast_page, forecast_text
from .figures import Figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Figures):
    """What `minimize` will give on a device. A figure that could not be found is None.

    Attributes:
        backend: The device's name.
        budget: QPU seconds.
        target: The noiseless value to reach, if one was given.
        seed: Repeats the forecast. With it, `minimize` places the circuit as it was here.
        start: The noiseless value at the start; the median, if starts are drawn.
        best: The lowest noiseless value that was found for this circuit.
        best_point: The parameters that give it, shape (P,).
        ground: The observable's lowest eigenvalue, on up to 14 qubits.
        reached: The noiseless value at the parameters that `minimize` will return.
        reached_range: Where that of one run will lie, at half to twice the calibration's noise.
        measured: What the device will report there under IBM's defaults: the result's `fun`.
        measured_range: Likewise, with the shot noise of the final estimate.
        mitigated: The value and QPU time with "none", "readout" (the default), "zne" and "pec".
        seconds_to_target: The least budget tried with which `reached` meets the target. Infinite
            if the ansatz or noise rules it out, and None if no budget that was tried is enough.
        losses: How much of the distance from `measured` down to `ground`, or else to `best`, is
            due to the "ansatz", a "plateau", a "local minimum", "shots" and "noise".
        outcome: "trains" if both ranges lie below the start, and all of `reached_range` in the
            lower half of the way to `best` and at the target; "fails" if `reached` goes less than
            a tenth of that way; "partly" in between; or "unknown".
        limit: The largest of the `losses`.
        verdict: All this in a few sentences.
        advice: The remedies that were tried and helped, the largest gain first.
        plan: The one that `minimize` will follow, or None if `steps` was given.
        copies: Of the circuit, which will run side by side.
        runs: How many were rehearsed.
        damping: None if they simulated the noise. Otherwise the factor that stood in for it.
        curve: The noiseless value along them, against QPU time.
    """

    def __repr__(self) -> str:
        return forecast_text(self)

    def _repr_html_(self) -> str:
        return forecast_fragment(self)

    def plot(self) -> Figure:
        """Return a figure of the value against QPU time, and of what the device will report."""
        from .plot import plot_forecast

        return plot_forecast(self)

    def save_html(self, path: FilePath) -> None:
        """Write a web page that needs no other file."""
        write_atomically(path, forecast_page(self))

    def to_dict(self) -> dict[str, object]:
        """Return the fields as plain data for JSON, in which an infinite time is "never"."""
        plan, curve, point = self.plan, self.curve, self.best_point
        never = self.seconds_to_target == math.inf
        return {
            "format": FORMAT,
            **vars(self),
            "best_point": None if point is None else point.tolist(),
            "mitigated": {method: each._asdict() for method, each in self.mitigated.items()},
            "seconds_to_target": "never" if never else self.seconds_to_target,
            "advice": [remedy._asdict() for remedy in self.advice],
            "plan": plan and {"text": str(plan), "steps": plan.steps, "cost": asdict(plan.cost)},
            "curve": curve and {name: part.tolist() for name, part in curve._asdict().items()},
        }
