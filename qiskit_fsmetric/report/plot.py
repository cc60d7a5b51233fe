"""The figure of a report: the verdict, what the stages changed, and where the signal goes."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..measures import MEASURES, RANK_TOLERANCE, Hotspot, Measure
from ..render.style import COLORS, GREY, NotebookFigure, literal, series_style, style_axes
from .device_map import draw_device
from .finding import Level
from .stage import DeviceMap, Stage, Transcript
from .summary import steady_text, summary
from .table import title

_WIDTH, _LINE_HEIGHT = 12.0, 0.24  # inches
_LINE_LENGTH = 132
_LEVEL_COLORS = {"good": COLORS[2], "note": GREY, "warning": "#A66F00", "bad": COLORS[3]}
_HISTOGRAM_BARS = 40
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": 9}
_ABOVE: dict[str, Any] = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}


def plot_report(report: Transcript, *, verdict: bool = True) -> Figure:
    """Draw the verdict, what changed from stage to stage, the device, and then the geometry."""
    measured = {m.ideal_name: m for m in MEASURES.values() if _latest(report, m.name)}
    moving = [m for m in reversed(measured.values()) if steady_text(report, m) is None]
    details = {"conditioning": _spectrum, "expressibility": _fidelities}
    panels: list[Callable[..., None]] = [_size, *(partial(_by_stage, measure=m) for m in moving)]
    geometry = [draw for name, draw in details.items() if _latest(report, name)]

    rows: list[tuple[float, Callable[[SubFigure], None]]] = []
    if verdict:
        lines = _verdict_lines(report)
        rows.append((_LINE_HEIGHT * (len(lines) + 2.5), partial(_verdict, report, lines)))
    rows += _panel_rows(report, panels)
    noisy = report.final.noisy_gradient_variance
    if report.device and (report.final.uncalibrated or (noisy and noisy.hotspots)):
        rows.append((4.6, partial(_device, report.device, report.final)))
    rows += _panel_rows(report, geometry)

    heights = [height for height, _ in rows]
    figure = NotebookFigure((_WIDTH, sum(heights)), dpi=100, layout="constrained")
    parts = figure.subfigures(len(rows), 1, height_ratios=heights, squeeze=False)[:, 0]
    for (_, draw), part in zip(rows, parts, strict=True):
        draw(part)
    return figure


def _verdict_lines(report: Transcript) -> list[tuple[str, Level, str]]:
    """Each line of text, with the topic on a finding's first."""
    return [
        ("" if index else topic, level, line)
        for topic, level, text in summary(report)[0]
        for index, line in enumerate(textwrap.wrap(text, _LINE_LENGTH, max_lines=5))
    ]


def _verdict(report: Transcript, lines: list[tuple[str, Level, str]], part: SubFigure) -> None:
    step = 1 / (len(lines) + 2.5)
    part.text(0.015, 1 - 1.2 * step, literal(title(report)[-100:]), size=14, weight="bold")
    for index, (topic, level, line) in enumerate(lines):
        height = 1 - (index + 2.7) * step
        part.text(0.015, height, topic, size=10.5, weight="bold", color=_LEVEL_COLORS[level])
        part.text(0.095, height, literal(line), size=10.5)


def _panel_rows(
    report: Transcript, panels: Sequence[Callable[..., None]]
) -> list[tuple[float, Callable[[SubFigure], None]]]:
    def draw(row: Sequence[Callable[..., None]], part: SubFigure) -> None:
        for panel, axes in zip(row, part.subplots(1, len(row), squeeze=False)[0], strict=True):
            style_axes(axes)
            panel(axes, report)

    # The names of passes are long, and stand under the axis.
    height = 3.9 if any(stage.within for stage in report.stages.values()) else 3.2
    return [(height, partial(draw, panels[k : k + 2])) for k in range(0, len(panels), 2)]


def _device(device: DeviceMap, stage: Stage, part: SubFigure) -> None:
    noisy = stage.noisy_gradient_variance
    if noisy and noisy.hotspots:
        chart, bars = part.subplots(1, 2, width_ratios=[3.2, 1])
        _hotspots(bars, noisy.hotspots)
    else:
        chart = part.subplots()
    draw_device(chart, device, stage)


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
    if report.first_change is not None:
        place = list(report.stages).index(report.first_change)
        axes.axvspan(place - 0.5, place + 0.5, color=COLORS[3], alpha=0.15, linewidth=0)
        axes.get_xticklabels()[place].set(color=COLORS[3], fontweight="bold")


def _size(axes: Axes, report: Transcript) -> None:
    for index, name in enumerate(("depth", "two_qubit_gates")):
        counts = [getattr(stage, name) for stage in report.stages.values()]
        label = name.replace("_", "-", 1).replace("_", " ")
        axes.plot(counts, label=label, ms=5, **series_style(index + 2))
    axes.set(title="Size", ylabel="Count")
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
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
