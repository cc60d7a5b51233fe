"""The look that all figures share. Matplotlib's global settings are left alone."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .._io.files import write_atomically
from ..typing import FilePath

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
GREY = "#6B6B6B"
SEQUENTIAL = colormaps["viridis"].with_extremes(bad="#DDDDDD")
DIVERGING = colormaps["RdBu_r"].with_extremes(bad="#BBBBBB")


class NotebookFigure(Figure):
    """A Figure that Jupyter shows although pyplot does not hold it."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png")


def new_figure(
    rows: int = 1, columns: int = 1, *, panel: tuple[float, float] = (4.2, 3.2), **sharing: Any
) -> tuple[Figure, np.ndarray]:
    """Return a figure and its (rows, columns) array of styled axes, each `panel` inches large."""
    figure = NotebookFigure((panel[0] * columns, panel[1] * rows), dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for panel_axes in axes.flat:
        style_axes(panel_axes)
    return figure, axes


def style_axes(axes: Axes) -> None:
    axes.set_prop_cycle(color=COLORS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.7)
    axes.set_axisbelow(True)


def series_style(index: int) -> dict[str, Any]:
    """Return the colour and marker of a series, so that colour is never the only cue."""
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)]}


def centred_norm(values: ArrayLike) -> Normalize:
    """Return a scale for DIVERGING that has zero in the middle and holds all of `values`."""
    sizes = np.abs(np.asarray(values, dtype=float))
    reach = sizes[np.isfinite(sizes)].max(initial=0.0) or 1.0
    return Normalize(-reach, reach)


def literal(text: object) -> str:
    """Return a user's text in a form that matplotlib neither typesets nor drops from a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def figure_bytes(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format)
    return buffer.getvalue()


def save_figure(figure: Figure, path: FilePath) -> None:
    """Write a figure in one step, in the format that the suffix of `path` names."""
    write_atomically(path, figure_bytes(figure, Path(path).suffix.removeprefix(".")))
