"""The figure of a report: measures by stage, spectrum, fidelities, and noise on the device."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..measures import MEASURES, RANK_TOLERANCE, Hotspot, Measure
from ..render.style import COLORS, GREY, NotebookFigure, literal, series_style, style_axes
from .device_map import draw_device
from .stage import Transcript

_HISTOGRAM_BARS = 40
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": 9}
_ABOVE: dict[str, Any] = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}


def plot_report(report: Transcript) -> Figure:
    """Draw a panel for everything that the report holds."""
    measured = {m.ideal_name: m for m in MEASURES.values() if _latest(report, m.name)}
    panels: list[Callable[..., None]] = [partial(_by_stage, measure=m) for m in measured.values()]
    details = {"conditioning": _spectrum, "expressibility": _fidelities, "depth": _size}
    panels += [draw for name, draw in details.items() if _latest(report, name)]
    noisy = _latest(report, "noisy_gradient_variance")
    has_hotspots = report.device and noisy and noisy[1].hotspots
    columns = 3 if has_hotspots else min(len(panels), 3)
    heights = [3.2] * math.ceil(len(panels) / columns) + [4.6] * bool(has_hotspots)
    figure = NotebookFigure((4.0 * columns, sum(heights)), dpi=100, layout="constrained")
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    for index, draw in enumerate(panels):
        if index % columns == 0:
            row = parts[index // columns].subplots(1, len(panels[index:][:columns]), squeeze=False)
        style_axes(row[0, index % columns])
        draw(row[0, index % columns], report)
    if report.device and noisy and has_hotspots:
        chart, bars = parts[-1].subplots(1, 2, width_ratios=[3.2, 1])
        draw_device(chart, report.device, report.stages[noisy[0]])
        _hotspots(bars, noisy[1].hotspots)
    figure.suptitle(literal(report.name[:100]), fontweight="bold")
    return figure


def _latest(report: Transcript, measure: str) -> tuple[str, Any] | None:
    """The last stage that has this measure, with its result."""
    results = ((name, getattr(stage, measure)) for name, stage in reversed(report.stages.items()))
    return next(((name, result) for name, result in results if result is not None), None)


def _by_stage(axes: Axes, report: Transcript, measure: Measure) -> None:
    ideal, read = measure.ideal_name, measure.point
    axes.set(title=ideal.replace("_", " ").capitalize(), ylabel=measure.axis_label)
    for index, (label, name) in enumerate({"ideal": ideal, "noisy": f"noisy_{ideal}"}.items()):
        results = enumerate(getattr(stage, name, None) for stage in report.stages.values())
        points = {place: read(result) for place, result in results if result is not None}
        if not points:
            continue
        style = series_style(index)
        values, below, above, _ = zip(*points.values(), strict=True)
        axes.errorbar(list(points), values, [below, above], label=label, capsize=3, ms=5, **style)
        for place, point in points.items():
            if point.bound:
                axes.annotate(point.bound, (place, point.value), **_ABOVE)
    if measure.noisy:
        axes.legend(**_LEGEND)
    _stage_axis(axes, report)


def _stage_axis(axes: Axes, report: Transcript) -> None:
    """Start at zero, so that rounding errors do not look like changes."""
    names = [literal(name) for name in report.stages]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(0, 1.12 * axes.get_ylim()[1]))


def _size(axes: Axes, report: Transcript) -> None:
    for index, name in enumerate(("depth", "two_qubit_gates")):
        counts = [getattr(stage, name) for stage in report.stages.values()]
        label = name.replace("_", "-", 1).replace("_", " ")
        axes.plot(counts, label=label, ms=5, **series_style(index + 2))
    axes.set(title="Size", ylabel="Count")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(**_LEGEND)
    _stage_axis(axes, report)


def _spectrum(axes: Axes, report: Transcript) -> None:
    stage, result = _latest(report, "conditioning")  # type: ignore[misc]
    values = result.eigenvalues
    values = values[values > RANK_TOLERANCE * values[0]]
    axes.plot(range(1, len(values) + 1), values, marker="o", ms=3, lw=1)
    axes.set(title=f"Metric spectrum ({literal(stage)})", ylabel="Median eigenvalue", yscale="log")
    axes.set_xlabel(f"Index ({len(values)} of {len(result.eigenvalues)} are above zero)")
    axes.set_ylim(*(values[-1] / 2, values[0] * 2) if len(values) else (RANK_TOLERANCE, 1))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _fidelities(axes: Axes, report: Transcript) -> None:
    stage, result = _latest(report, "expressibility")  # type: ignore[misc]
    levels = 2.0 ** min(report.num_qubits, 1000)
    reach = min(max(np.quantile(result.fidelities, 0.995), 8 / levels), 1.0)
    counts, edges = np.histogram(np.minimum(result.fidelities, 1), _HISTOGRAM_BARS, (0, reach))
    pairs = len(result.fidelities)
    with np.errstate(divide="ignore"):
        haar = -np.diff(np.exp((levels - 1) * np.log1p(-edges)))
    axes.stairs(counts / pairs, edges, fill=True, color=COLORS[5], label="circuit")
    axes.stairs(haar, edges, baseline=None, color="black", lw=1.2, label="Haar")
    axes.set(title=f"Fidelities ({literal(stage)})", xlabel="Fidelity", ylabel="Share of pairs")
    axes.set(yscale="log", ylim=(0.5 / pairs, 1.5))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.legend(**_LEGEND)


def _hotspots(axes: Axes, hotspots: Sequence[Hotspot]) -> None:
    style_axes(axes)
    names = [f"{spot.kind} {'-'.join(map(str, spot.qubits))}" for spot in hotspots]
    axes.barh(range(len(names)), [spot.loss for spot in hotspots], color=GREY, tick_label=names)
    axes.set(title="Largest losses", xlabel="Gradient variance lost", ylim=(9.6, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False, axis="y")
