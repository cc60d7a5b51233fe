"""Where on the device a circuit loses its signal."""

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

from ..render.style import literal
from .stage import DeviceMap, Stage

_SCALE = colormaps["YlOrRd"]
_UNUSED, _USED = "#DDDDDD", "#444444"
_MAX_NUMBERED = 200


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
    axes.set_title(f"Noise hotspots on {literal(device.name or 'the device')}")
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
    layout = rustworkx.kamada_kawai_layout(graph)
    places = np.array([layout[qubit] for qubit in range(device.num_qubits)])
    places -= places.mean(axis=0)
    # The longest extent is drawn level. A line is level only to rounding, which axes would blow up.
    return (places @ np.linalg.svd(places)[2].T).round(2)
