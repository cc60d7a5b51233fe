"""The figure of a forecast."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...cost import duration
from ...errors import InputError
from ...render.style import COLORS, GREY, literal, new_figure
from .figures import Curve, Figures

_SHORT_NAMES = {"none": "none", "readout": "readout\n(default)", "zne": "ZNE", "pec": "PEC"}


def plot_forecast(figures: Figures, *, verdict: bool = True) -> Figure:
    """Draw the training on the left, and what the device reports after it on the right."""
    if figures.curve is None:
        raise InputError(f"No run was rehearsed, so there is nothing to plot. {figures.verdict}")
    height = 4.6 if verdict else 3.6
    figure, axes = new_figure(1, 2, panel=(4.8, height), sharey=True, width_ratios=(5, 3))
    training, reporting = axes[0]
    _draw_training(training, figures, figures.curve)
    _draw_reporting(reporting, figures)
    levels = (
        ("best found", figures.best, COLORS[2], "--"),
        ("ground state", figures.ground, "black", ":"),
        ("target", figures.target, COLORS[4], "-."),
    )
    for label, value, color, dashes in levels:
        for panel in (training, reporting) if value is not None else ():
            panel.axhline(value, color=color, linestyle=dashes, linewidth=1.1, label=label)
    training.legend(frameon=False, fontsize="small")
    if verdict:
        text = "\n".join([figures.title, *textwrap.wrap(figures.verdict, 125)])
        figure.suptitle(literal(text), x=0.01, ha="left", fontsize="medium", linespacing=1.4)
    return figure


def _draw_training(axes: Axes, figures: Figures, curve: Curve) -> None:
    seconds, values = curve
    if len(values) > 1:
        low, high = values.min(axis=0), values.max(axis=0)
        label = f"all {len(values)} rehearsals"
        axes.fill_between(seconds, low, high, color=COLORS[0], alpha=0.18, linewidth=0, label=label)
    axes.plot(seconds, np.median(values, axis=0), color=COLORS[0], label="noiseless value")
    _draw_range(axes, seconds[-1], figures.reached, figures.reached_range, COLORS[0])
    axes.set(xlabel="QPU time (s)", ylabel="value", title="Training")


def _draw_reporting(axes: Axes, figures: Figures) -> None:
    methods = list(figures.mitigated) or ["readout"]
    labels = []
    for place, method in enumerate(methods):
        if method == "readout":
            _draw_range(axes, place, figures.measured, figures.measured_range, COLORS[3])
        else:
            axes.plot(
                place, figures.mitigated[method].value, "o", color=COLORS[3], fillstyle="none"
            )
        cost = figures.mitigated.get(method)
        labels.append(_SHORT_NAMES[method] + (f"\n{duration(cost.seconds)}" if cost else ""))
    axes.axhline(figures.reached or 0, color=GREY, linewidth=0.8)
    axes.set_xticks(range(len(methods)), labels, fontsize="small")
    axes.set(xlim=(-0.6, len(methods) - 0.4), title="Reported, by mitigation")


def _draw_range(
    axes: Axes, x: float, value: float | None, span: tuple[float, float] | None, color: str
) -> None:
    if value is not None and span is not None:
        arms = np.abs(np.array(span) - value)[:, None]
        axes.errorbar(x, value, arms, fmt="o", color=color, capsize=4)
