"""Meta-training and what it gives on held-out rows (arXiv:2506.21940, figures 1-6)."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..render.style import COLORS, GREY, SEQUENTIAL, new_figure


def sheet(*rows: Callable[[Sequence[Axes]], None], columns: int = 3) -> Figure:
    """Let each of `rows` draw a row of panels."""
    figure, grid = new_figure(len(rows), columns)
    for draw, axes in zip(rows, grid, strict=True):
        draw(axes)
    for unused in (axes for axes in grid.flat if not axes.has_data()):
        unused.remove()
    return figure


def draw_training(history: SimpleNamespace, exact: bool, axes: Sequence[Axes]) -> None:
    """Figures 1-4, from the arrays of a MetaHistory."""
    steps = np.arange(1, len(history.log_kappa) + 1)
    axes[0].plot(steps, history.log_kappa, linewidth=1)
    axes[0].set(ylabel="log κ", title="Exact metric" if exact else "Block-diagonal batch average")
    if history.energy is not None:
        axes[1].plot(steps, history.energy, linewidth=1)
        axes[1].set(ylabel="energy", title="Mean over the batch")
    else:
        axes[1].plot(steps, history.lambda_max, linewidth=1, label="largest")
        axes[1].plot(steps, history.lambda_min, "--", linewidth=1, label="smallest counted")
        axes[1].set(ylabel="eigenvalue", yscale="log" if exact else "linear", title="Its spectrum")
        axes[1].margins(y=0.2)
        axes[1].legend(frameon=False, ncols=2, loc="upper center")
    axes[2].plot(steps, history.gradient_norm, linewidth=1)
    axes[2].set(ylabel="gradient norm", title="Gradient by the network's parameters")
    if history.gradient_norm.any():
        axes[2].set_yscale("log")
    for panel in axes:
        panel.set_xlabel("meta-training step")


def draw_held_out(evaluation: SimpleNamespace, axes: Sequence[Axes]) -> None:
    """Figures 5 and 6, from the arrays of an Evaluation."""
    exact = evaluation.log_kappa, evaluation.random_log_kappa
    _histograms(axes[0], *exact, "Exact metric of held-out rows")
    blocks = evaluation.block_log_kappa, evaluation.random_block_log_kappa
    _histograms(axes[1], *blocks, "Block-diagonal, as in the paper")
    weights = evaluation.weights
    edges = np.histogram_bin_edges(weights, 40)
    shares = np.array([np.histogram(column, edges)[0] for column in weights.T]) / len(weights)
    columns = np.arange(len(shares) + 1) - 0.5
    mesh = axes[2].pcolormesh(columns, edges, shares.T, cmap=SEQUENTIAL, vmin=0, rasterized=True)
    axes[2].figure.colorbar(mesh, ax=axes[2], label="share of rows")
    axes[2].xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[2].set(xlabel="weight index", ylabel="value (radians)", title="Weights of held-out rows")


def _histograms(axes: Axes, sculpted: np.ndarray, random: np.ndarray, title: str) -> None:
    sculpted, random = sculpted[np.isfinite(sculpted)], random[np.isfinite(random)]
    edges = np.histogram_bin_edges(np.concatenate([sculpted, random, [0]]), 30)
    axes.hist(sculpted, edges.tolist(), color=COLORS[0], label="Sculpture")
    axes.hist(
        random,
        edges.tolist(),
        histtype="step",
        color=COLORS[3],
        hatch="///",
        label="uniform random",
    )
    axes.set(xlabel="log κ", ylabel="rows", title=title)
    axes.margins(y=0.3)
    axes.legend(frameon=False, ncols=2, loc="upper center")


def draw_curve(curve: SimpleNamespace, axes: Sequence[Axes]) -> None:
    """Eq. 21, from the arrays of a LogKappaCurve."""
    panels = ((curve.log_kappa, "exact log κ"), (curve.derivative, "d log κ / dλ"))
    for panel, (values, label) in zip(axes, panels, strict=False):
        panel.plot(curve.meta_scales, values, color=GREY, linewidth=0.5, alpha=0.4)
        panel.plot(curve.meta_scales, np.median(values, axis=1), color=COLORS[0], linewidth=2)
        panel.set(xlabel="λ", ylabel=label)
    axes[0].set_title("Each row and the median, against λ")
    axes[1].set_title("Its derivative")
    axes[1].set_yscale("symlog", linthresh=10)
