"""The λ sweep (arXiv:2506.21940, figures 7-12), with its controls."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..render.style import GREY, SEQUENTIAL, new_figure, series_style
from .sweep_result import NO_META, SCULPTURE, TASKS, UNTRAINED, Sweep, Task


def plot_sweep(sweep: Sweep) -> Figure:
    """Above, the last epoch against λ, with standard errors over the splits; below, every epoch.

    Args:
        sweep: The result of `meta_scale_sweep`.

    Returns:
        A Matplotlib figure, with the paper's figures 7-12 and the controls.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> X, y = [[row] for row in range(20)], [0] * 10 + [1] * 10
        >>> quick = {"splits": 2, "epochs": 2, "meta_steps": 1, "workers": 1}
        >>> figure = fsm.plot_sweep(fsm.meta_scale_sweep(X, y, meta_scales=[0.5], **quick))
    """
    task = TASKS[sweep.settings["task"]]
    labels = {
        "loss": "training loss",
        "gradient_norm": "gradient norm of θ_task",
        task.score: task.score_label,
        "log_kappa": "exact log κ",
    }
    figure, axes = new_figure(2, len(labels), panel=(3.9, 3.2))
    for (above, below), (column, label) in zip(axes.T, labels.items(), strict=True):
        _draw_last_epoch(above, sweep.results, column, task)
        above.set(xlabel="λ", ylabel=f"{label}, last epoch")
        _draw_epochs(below, sweep.epochs, column, label)
    entries = axes[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=4, frameon=False)
    return figure


def _draw_last_epoch(axes: Axes, results: pd.DataFrame, column: str, task: Task) -> None:
    for index, model in enumerate((SCULPTURE, UNTRAINED)):
        runs = results[results.model.isin([NO_META, model])].groupby("meta_scale")[column]
        mean, stderr = runs.mean(), runs.sem().fillna(0)
        axes.errorbar(mean.index, mean, stderr, label=model, capsize=2, **series_style(index))
    means = results.groupby("model")[column].mean()
    linear, constant = means[task.linear], means[task.constant]
    if np.isfinite(linear):
        axes.axhline(linear, color=GREY, linestyle="--", label=task.linear)
    # As a line it would be so far off that it flattened all the others.
    if np.isfinite(constant):
        axes.set_title(f"{task.constant}: {constant:.2f}", color=GREY, fontsize="medium")


def _draw_epochs(axes: Axes, epochs: pd.DataFrame, column: str, label: str) -> None:
    runs = epochs[epochs.model.isin([NO_META, SCULPTURE])]
    grid = runs.groupby(["meta_scale", "epoch"])[column].mean().unstack()
    # One band for each λ, since the values need not be evenly spaced.
    bands = np.arange(len(grid))
    mesh = axes.pcolormesh(grid.columns, bands, grid, cmap=SEQUENTIAL, shading="nearest")
    axes.figure.colorbar(mesh, ax=axes, label=label)
    shown = slice(None, None, -(-len(bands) // 11))
    axes.set_yticks(bands[shown], [f"{scale:g}" for scale in grid.index[shown]])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="epoch", ylabel="λ")
