"""The graphs of all terms at one cut-off, and their evaluation on rows of angles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._util.limits import memory_limit
from ..._util.simd import LANES
from ..._util.threads import map_chunks, thread_count, thread_limit
from .cone import Cone
from .graph import NODE_BYTES, make_nodes, prune
from .region import Region
from .replay import replay
from .search import LEVELS, search
from .terms import Terms

NODE_WORK = 14.0
"""The operations to evaluate one node, for all lanes."""

_NEW_NODE_WORK = 200.0
_TASKS = 32
_TASK_NODES = 100_000


class _Graph(NamedTuple):
    links: np.ndarray
    scales: np.ndarray
    dropped: np.ndarray


@dataclass(frozen=True, eq=False)
class Recording:
    """The terms' graphs, one after the other."""

    region: Region
    links: np.ndarray
    scales: np.ndarray
    bounds: np.ndarray
    dropped: np.ndarray
    """(terms, 2), as `search` gives it."""
    is_exact: bool
    """Whether nothing was cut off, so that it holds at all angles."""

    def row_work(self, gradient: bool) -> float:
        return len(self.links) * NODE_WORK * (3 if gradient else 1) / LANES

    def values(
        self, points: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The terms' values (rows, terms) and, given such weights, a gradient by the angles."""
        return self._replay(points, np.ones((LEVELS, LANES)), weights)

    def levels(self, points: np.ndarray) -> np.ndarray:
        """The terms' values (rows, LEVELS, terms) at 1, 2, 4, … times the cut-off."""
        masks = 1.0 * (np.arange(LEVELS)[:, None] >= np.arange(LANES) % LEVELS)
        values, _ = self._replay(np.repeat(points, LEVELS, axis=0), masks, None)
        return values.reshape(len(points), LEVELS, values.shape[1])

    @cached_property
    def _cuts(self) -> list[int]:
        """The terms at which the threads' tasks start, and their number."""
        tasks = min(_TASKS, len(self.links) // _TASK_NODES + 1)
        cuts = np.searchsorted(self.bounds, np.linspace(0, len(self.links), tasks + 1)[1:-1])
        return [0, *sorted({*cuts.tolist(), len(self.bounds) - 1})]

    def _replay(
        self, points: np.ndarray, masks: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, cuts = len(points), self._cuts
        cosines, sines = (_in_lanes(part, ones=1) for part in (points.real, points.imag))
        seeds = np.zeros((0, cuts[-1], LANES)) if weights is None else _in_lanes(weights)

        def task(index: int, _: int) -> tuple[np.ndarray, np.ndarray]:
            first, stop = cuts[index : index + 2]
            bounds, own = self.bounds[first : stop + 1], seeds[:, first:stop].copy()
            return replay(self.links, self.scales, bounds, cosines, sines, masks, own)

        with thread_limit(self.threads):
            values, slopes = zip(*map_chunks(task, len(cuts) - 1, 1), strict=True)
        by_angle = _in_rows(np.sum(slopes, axis=0))[:rows, :-1]
        return _in_rows(np.concatenate(values, axis=1))[:rows], by_angle

    @cached_property
    def threads(self) -> int:
        """How many replays fit into memory at once."""
        return memory_limit() // (2 * NODE_BYTES * int(np.diff(self.bounds).max(initial=1)))


def _in_lanes(rows: np.ndarray, ones: int = 0) -> np.ndarray:
    """Rearrange (rows, columns) as (blocks, columns + ones, lanes), and fill up with 1."""
    blocks = -(-len(rows) // LANES)
    padded = np.ones((blocks * LANES, rows.shape[1] + ones))
    padded[: len(rows), : rows.shape[1]] = rows
    return padded.reshape(blocks, LANES, padded.shape[1]).transpose(0, 2, 1).copy()


def _in_rows(lanes: np.ndarray) -> np.ndarray:
    return lanes.transpose(0, 2, 1).reshape(len(lanes) * LANES, lanes.shape[1])


def record(
    terms: Terms, region: Region, cutoffs: np.ndarray, most_work: float
) -> tuple[Recording | None, float]:
    """Record each term at its cut-off. Return None past a limit, and the work that counts.

    Neither depends on the number of threads.
    """
    if terms.least_work > most_work:
        return None, 0.0
    most_work -= terms.least_work
    memory, spent, sizes = memory_limit() / 2, np.zeros(len(terms)), np.zeros(len(terms))
    graphs: list[_Graph | None] = [None] * len(terms)
    # The other half is for the search, and for the last recording, which is still held.
    most_nodes = memory / NODE_BYTES

    def run(waiting: Sequence[int], most_bytes: float) -> None:
        work_left, nodes_left = most_work - spent.sum(), most_nodes - sizes.sum()
        for term in waiting:
            if min(work_left, nodes_left) < 0:
                break
            cone = terms.cone(term)
            limits = work_left, most_bytes, min(nodes_left, most_bytes / 96)
            graph, work = _record_term(terms, cone, region, cutoffs[term], *limits)
            if graph is None and work <= work_left and most_bytes < memory:
                continue  # It gets all of the memory later.
            graphs[term], spent[term] = graph, work
            sizes[term] = np.inf if graph is None else len(graph.links)
            work_left, nodes_left = work_left - work, nodes_left - sizes[term]

    shared = memory / min(thread_count(), max(len(terms), 1))
    map_chunks(lambda *ends: run(range(*ends), shared), len(terms), -(-len(terms) // _TASKS))
    run([term for term, graph in enumerate(graphs) if graph is None], memory)
    done = [graph for graph in graphs if graph is not None]
    if len(done) < len(terms) or spent.sum() > most_work or sizes.sum() > most_nodes:
        return None, most_work
    links = np.concatenate([np.zeros((0, 4), np.int32), *(graph.links for graph in done)])
    scales = np.concatenate([np.zeros((0, 2)), *(graph.scales for graph in done)])
    bounds = np.cumsum([0, *(len(graph.links) for graph in done)])
    dropped = np.array([graph.dropped for graph in done]).reshape(-1, 2)
    recording = Recording(region, links, scales, bounds, dropped, not cutoffs.any())
    return recording, terms.least_work + spent.sum()


def _record_term(
    terms: Terms,
    cone: Cone,
    region: Region,
    cutoff: float,
    most_work: float,
    most_bytes: float,
    most_nodes: float,
) -> tuple[_Graph | None, float]:
    if cone.qubits < 0:
        return _Graph(np.zeros((3, 4), np.int32), np.zeros((3, 2)), np.zeros(2)), 0.0
    log, starts, diagonal, dropped, work = search(
        terms.steps, cone, region.moments, float(cutoff) ** 2, float(most_work), float(most_bytes)
    )
    if work < 0:
        return None, -work
    last_use = prune(log, starts, diagonal)
    links, scales = make_nodes(
        terms.steps, cone, terms.rotations, log, starts, last_use, float(most_nodes)
    )
    work += _NEW_NODE_WORK * len(links)
    return _Graph(links.copy(), scales.copy(), dropped) if len(links) else None, work
