"""The figures of the transpilation study. Those of arXiv:2605.25552 are named by their number."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from .._util.checks import check_choice
from ..errors import InputError
from ..render.style import COLORS, DIVERGING, GREY, centred_norm, literal, new_figure, series_style
from .scaling import Scaling
from .text import CAUSES, OVERHEAD_NAMES

_MAX_FAMILIES = 24
_PANELS_IN_A_ROW = 3


def plot_study(table: pd.DataFrame, kind: str = "split") -> Figure:
    """Draw one figure from the table of `run_study`, or from its results.csv.

    The kinds are "qubits", "depth", "kl_overhead", "variance_overhead", "split", "retained" and
    "tradeoff". The first 24 families are shown.

    Args:
        table: The result of `run_study`, or its results.csv as a DataFrame.
        kind: Which figure to draw.

    Returns:
        A Matplotlib figure.

    Raises:
        InputError: For an unknown kind.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> table = fsm.run_study(families=["ttn"], qubits=[2], reps=[1], runs=1, workers=1)
        >>> figure = fsm.plot_study(table, "retained")
    """
    draw = _KINDS[check_choice("figure", kind, _KINDS)]
    if not isinstance(table, pd.DataFrame) or not {"error", "family", "delta_kl"} <= set(table):
        raise InputError("plot_study needs the table that run_study returns.")
    table = table[table.error.isna()]
    if table.empty:
        raise InputError("The study has no finished row to draw.")
    table = table[table.family.isin(table.family.unique()[:_MAX_FAMILIES])]
    numbers = (
        table.drop(columns=["family", "error", "definitions"], errors="ignore")
        .astype(float)
        .fillna({"reps": 0})
    )
    return draw(numbers.assign(family=table.family.map(literal)))


def plot_scaling(scaling: Scaling) -> Figure:
    """Draw the total gradient variance against width, with each family's law in the legend.

    Args:
        scaling: The result of `width_scaling`.

    Returns:
        A Matplotlib figure.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> figure = fsm.plot_scaling(fsm.width_scaling(["ttn"], qubits=[2, 4, 6], workers=1))
    """
    points = scaling.points[scaling.points.total > 0]
    laws = scaling.fits.set_index(["family", "observable"])
    titles = {"middle": "Z on the middle qubit", "global": "Z on every qubit"}
    figure, grid = new_figure(1, 2, panel=(5.2, 5.0))
    for axes, (kind, title) in zip(grid[0], titles.items(), strict=True):
        for index, family in enumerate(points.family.unique()[:_MAX_FAMILIES]):
            series = points[(points.family == family) & (points.observable == kind)]
            is_bound = series.upper_bound.to_numpy(bool)
            widths, totals = series.qubits.to_numpy(float), series.total.to_numpy()
            label = f"{literal(family)}: {_law(laws.loc[family, kind])}"
            errors, style = series.total_stderr[~is_bound], series_style(index)
            axes.errorbar(widths[~is_bound], totals[~is_bound], errors, label=label, ms=4, **style)
            axes.plot(widths[is_bound], totals[is_bound], ls="", marker=7, color=style["color"])
        if points.upper_bound[points.observable == kind].any():
            axes.plot([], [], ls="", marker=7, color=GREY, label="upper bound")
        axes.set(title=title, xlabel="Qubits", ylabel="Total gradient variance", yscale="log")
        if len(points):
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), frameon=False, fontsize=9)
    return figure


def _law(fit: pd.Series) -> str:
    if fit.law == "exponential":
        return f"$\\propto e^{{{-fit.rate:.2f}\\,n}}$"
    if fit.law == "polynomial":
        return f"$\\propto n^{{{round(-fit.exponent, 2) + 0:.2f}}}$"
    return fit.law


def _family_panels(table: pd.DataFrame, **sharing: Any) -> tuple[Figure, Iterator[Any]]:
    families = list(table.groupby("family", sort=False))
    columns = min(len(families), _PANELS_IN_A_ROW)
    size = (3.6 if columns > 1 else 5.5, 2.9)
    figure, grid = new_figure(math.ceil(len(families) / columns), columns, panel=size, **sharing)
    for axes in grid.flat[len(families) :]:
        axes.remove()
    for axes, (family, _) in zip(grid.flat, families, strict=False):
        axes.set_title(family, fontsize=11)
    return figure, zip(grid.flat, (rows for _, rows in families), strict=False)


def _by_level(
    table: pd.DataFrame, column: str, label: str, logical: str | None = None, **scale: Any
) -> Figure:
    """Draw medians against width. Bars span the reps and runs."""
    figure, panels = _family_panels(table, sharey=True)
    for axes, rows in panels:
        if logical:
            reference = rows.groupby("qubits")[logical].median()
            axes.plot(reference, color=GREY, ls="--", marker="_", ms=14, label="logical")
        for level, part in rows.groupby("level"):
            values = part.groupby("qubits")[column]
            middle = values.median()
            spread = [middle - values.min(), values.max() - middle]
            style = {**series_style(int(level)), "ms": 4, "lw": 1.2, "elinewidth": 0.7}
            shifted = middle.index + 0.12 * (level - rows.level.mean())
            axes.errorbar(shifted, middle, spread, label=f"level {level:.0f}", **style)
        axes.set(xlabel="Logical qubits", **scale)
        axes.set_xticks(rows.qubits.unique())
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel(label)
    _shared_legend(figure, "Medians. Bars span all reps and runs.")
    return figure


def _qubits(table: pd.DataFrame) -> Figure:
    """Fig. 6."""
    figure = _by_level(table, "active_qubits", "Active qubits", "qubits")
    figure.axes[0].yaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _depth(table: pd.DataFrame) -> Figure:
    """Fig. 7."""
    return _by_level(table, "depth", "Depth", "logical_depth", yscale="log")


def _retained(table: pd.DataFrame) -> Figure:
    label = "Variance retained" + (", at most" if table.retained_is_bound.any() else "")
    return _by_level(table, "retained", label, ylim=(-0.03, 1.03))


def _overhead(table: pd.DataFrame, measure: str) -> Figure:
    """Fig. 8 and 9. Each family has its own scale, since they differ a thousandfold."""
    families, levels = table.family.unique(), sorted(table.level.unique())
    size = (max(2.3, 6.5 / len(levels)), 2.0 + 0.6 / len(families))
    figure, grid = new_figure(len(families), len(levels), panel=size)
    for family, row in zip(families, grid, strict=True):
        rows = table[table.family == family]
        means = rows.groupby(["level", "reps", "qubits"])[f"delta_{measure}"].mean()
        norm = centred_norm(means)
        for level, axes in zip(levels, row, strict=True):
            cells = means[level].unstack()
            image = axes.imshow(cells, DIVERGING, norm, origin="lower", aspect="auto")
            axes.set_xticks(range(cells.shape[1]), [f"{n:.0f}" for n in cells.columns])
            axes.set_yticks(range(len(cells)), [f"{n:.0f}" if n else "–" for n in cells.index])
            axes.set_xlabel("Qubits")
            axes.set_title(f"level {level:.0f}", fontsize=10)
            axes.grid(False)
        row[0].set_ylabel(f"{family}\nReps")
        figure.colorbar(image, ax=row, label=OVERHEAD_NAMES[measure], aspect=12, pad=0.02)
    figure.suptitle(f"{OVERHEAD_NAMES[measure]}, transpiled − logical: mean of the runs")
    return figure


def _split(table: pd.DataFrame) -> Figure:
    families = table.family.unique()
    figure, grid = new_figure(1, 2, panel=(5.4, 1.7 + 0.5 * len(families)), sharey=True)
    for axes, (measure, causes) in zip(grid[0], CAUSES.items(), strict=True):
        for index, cause in enumerate(causes):
            sizes = table[f"delta_{measure}_{cause}"].abs().groupby(table.family).mean()[families]
            places = np.arange(len(families)) + 0.27 * (index - 1)
            bars = axes.barh(places, sizes, 0.25, color=COLORS[index], label=cause)
            axes.bar_label(bars, [f"{size:.2g}" for size in sizes], padding=3, fontsize=8)
        axes.set_xlabel(f"Mean absolute part of {OVERHEAD_NAMES[measure]}")
        axes.margins(x=0.18)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.grid(False, axis="y")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    grid[0, 0].set_yticks(range(len(families)), families)
    grid[0, 0].invert_yaxis()
    return figure


def _tradeoff(table: pd.DataFrame) -> Figure:
    """One point for each circuit, at the highest level, without and with noise."""
    table = table[table.level == table.level.max()]
    # A bound is not a point.
    ideal = table.gradient_variance.where(table.gradient_variance_stderr.notna())
    noisy = ideal * table.retained.where(table.retained_stderr.notna())
    table = table.assign(gradient_variance=ideal, noisy=noisy)
    titles = {"gradient_variance": "Ideal", "noisy": f"With noise, level {table.level.max():.0f}"}
    figure, grid = new_figure(1, 2, panel=(4.8, 4.4), sharex=True, sharey=True)
    for axes, (column, title) in zip(grid[0], titles.items(), strict=True):
        for index, (family, rows) in enumerate(table.groupby("family", sort=False)):
            points = rows.groupby(["qubits", "reps"])[["kl", column]].median()
            points = points[(points > 0).all(axis=1)]
            areas = 8 + 50 * points.index.get_level_values("qubits") / table.qubits.max()
            style = {**series_style(index), "alpha": 0.75, "linewidths": 0}
            axes.scatter(points.kl, points[column], areas, label=family, **style)
        axes.set(title=title, xlabel="KL divergence from Haar (lower is more expressive)")
    if (table.gradient_variance > 0).any():
        grid[0, 0].set(xscale="log", yscale="log")
        grid[0, 0].xaxis.set_minor_formatter(NullFormatter())
    grid[0, 0].set_ylabel("Mean gradient variance")
    _shared_legend(
        figure, "Larger marks have more qubits. Unresolved variances are left out.", columns=3
    )
    return figure


def _shared_legend(figure: Figure, note: str, columns: int = 5) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    style: dict[str, Any] = {"fontsize": 9, "title_fontsize": 9, "columnspacing": 1.0}
    figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=columns,
        title=note,
        frameon=False,
        **style,
    )


_KINDS: dict[str, Callable[[pd.DataFrame], Figure]] = {
    "qubits": _qubits,
    "depth": _depth,
    "kl_overhead": partial(_overhead, measure="kl"),
    "variance_overhead": partial(_overhead, measure="variance"),
    "split": _split,
    "retained": _retained,
    "tradeoff": _tradeoff,
}
