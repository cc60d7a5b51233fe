"""Where on the device a circuit loses its signal."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import rustworkx
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter
from scipy.spatial.distance import cdist

from ..render.style import COLORS, literal
from .stage import DeviceMap, Stage

_SCALE = colormaps["YlOrRd"]
_UNUSED, _USED = "#DDDDDD", "#444444"
_MAX_NUMBERED = 200
_LAYOUT_STEPS = 300


def draw_device(axes: Axes, device: DeviceMap, stage: Stage) -> None:
    """Draw the coupling map, with the circuit's qubits outlined and its hotspots coloured."""
    noisy = stage.noisy_gradient_variance
    losses: dict[tuple[int, ...], float] = {}
    for hotspot in noisy.hotspots if noisy else ():
        where = tuple(sorted(hotspot.qubits))
        losses[where] = losses.get(where, 0.0) + hotspot.loss
    worst = max(losses.values(), default=1.0)
    colors = {where: _SCALE(loss / worst) for where, loss in losses.items()}
    places = qubit_places(device)

    def lines(
        couplers: Iterable[tuple[int, ...]], color: str | list[tuple[float, ...]], width: float
    ) -> None:
        segments = [places[list(pair)] for pair in couplers]
        axes.add_collection(LineCollection(segments, colors=color, lw=width, zorder=1))

    hot = [qubits for qubits in losses if len(qubits) == 2]
    lines(device.couplers, _UNUSED, 1.2)
    lines(stage.used_couplers, _USED, 1.5)
    lines(hot, _USED, 7)
    lines(hot, [colors[pair] for pair in hot], 5.5)

    used = sorted({*stage.wires, *(qubit for pair in stage.used_couplers for qubit in pair)})
    area = min(500, 24_000 / device.num_qubits)
    fills = [colors.get((qubit,), "white") for qubit in used]
    x, y = places.T
    axes.scatter(x, y, area / 3, _UNUSED, zorder=2)
    axes.scatter(x[used], y[used], area, fills, edgecolors=_USED, linewidths=0.8, zorder=3)
    font: dict[str, Any] = {"ha": "center", "va": "center_baseline", "size": 0.46 * area**0.5}
    for qubit in used if device.num_qubits <= _MAX_NUMBERED else ():
        color = "white" if losses.get((qubit,), 0.0) > 0.6 * worst else "black"
        axes.text(x[qubit], y[qubit], str(qubit), color=color, **font)
    if stage.uncalibrated:
        middles = np.array([places[list(qubits)].mean(axis=0) for qubits in stage.uncalibrated])
        axes.plot(*middles.T, "X", color=COLORS[0], ms=10, mec="w", label="uncalibrated", zorder=4)
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0.02))
    subject = "Noise hotspots" if losses else "The circuit"
    axes.set_title(f"{subject} on {literal(device.name or 'the device')}")
    axes.margins(0.04 if device.num_qubits > 30 else 0.12)
    axes.set_axis_off()
    if losses:
        label, percent = "Gradient variance lost", PercentFormatter(1)
        scale = ScalarMappable(Normalize(0, worst), _SCALE)
        axes.figure.colorbar(scale, ax=axes, label=label, format=percent, shrink=0.8, pad=0.01)


def qubit_places(device: DeviceMap) -> np.ndarray:
    """Place qubits in the plane so that distances follow those of the coupling graph."""
    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(device.num_qubits))
    graph.add_edges_from_no_data(list(device.couplers))
    hops = rustworkx.distance_matrix(graph, null_value=math.sqrt(device.num_qubits))
    np.fill_diagonal(hops, 0)
    # Classical scaling gives a start with no folds, and stress majorisation evens it out.
    centred = hops**2 - (hops**2).mean(axis=0)
    values, vectors = np.linalg.eigh(centred.mean(axis=1, keepdims=True) - centred)
    places = np.random.default_rng(0).normal(0, 0.01, (device.num_qubits, 2))
    places += vectors[:, -2:] * np.sqrt(values[-2:].clip(0) / 2)
    weights = np.divide(1, hops**3, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(_LAYOUT_STEPS):
        pulls = weights * hops / cdist(places, places).clip(1e-9)
        places = solve @ (pulls.sum(axis=1, keepdims=True) * places - pulls @ places)
    # The longest extent is drawn level. A line is level only to rounding, which axes would blow up.
    return (places @ np.linalg.svd(places)[2].T).round(1)
