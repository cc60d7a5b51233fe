"""How well a meta-model conditions rows that it has not seen."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._ir import SplitCircuit, as_program
from .._sim import FubiniStudyMetric
from .._util.checks import check_array
from .._util.limits import require_work, work_limit
from .._util.progress import progress
from .._util.threads import map_chunks
from ..errors import InputError, LimitError
from ..measures import Sampler, conditioning, log_kappa
from .geometry import Geometry, require_derivatives
from .history import MetaSettings
from .objectives import paper_log_kappa
from .results import Evaluation, LogKappaCurve

CHUNK_ROWS = 8
# Operations for one look at log κ during training: about a second.
MONITOR_WORK = 5e9


def evaluate(
    split: SplitCircuit, rows: np.ndarray, meta_scale: float, settings: MetaSettings
) -> Evaluation:
    """Measure whole parameter rows, and the same inputs at random weights."""
    program = as_program(split.circuit)
    random = rows.copy()
    random[:, split.weight_columns] = Sampler(split.weights, None, settings.seed).rows(0, len(rows))
    both = np.vstack([rows, random])
    exact = conditioning(program, both, wrt=split.weights, seed=settings.seed)
    blocks = FubiniStudyMetric(program, split.weight_columns, "block-diag")
    paper = _in_chunks(lambda part: paper_log_kappa(blocks.values(both[part])).value, len(both))
    own, other = slice(len(rows)), slice(len(rows), None)
    return Evaluation(
        log_kappa=exact.log_kappa[own],
        random_log_kappa=exact.log_kappa[other],
        block_log_kappa=paper[own],
        random_block_log_kappa=paper[other],
        rank=exact.rank[own],
        generic_rank=int(np.max(exact.generic_rank)),
        pac_bayes_ratio=exact.pac_bayes_ratio[own],
        weights=rows[:, split.weight_columns],
        meta_scale=meta_scale,
        settings=settings,
    )


def log_kappa_curve(
    split: SplitCircuit,
    origins: np.ndarray,
    directions: np.ndarray,
    meta_scales: ArrayLike | None,
    seed: int,
) -> LogKappaCurve:
    """Follow the weights of each row of `origins` along its direction (Eq. 21-22)."""
    scales = check_array(
        "meta_scales", np.arange(1, 26) / 20 if meta_scales is None else meta_scales
    )
    if scales.ndim != 1 or not scales.size:
        raise InputError(f"meta_scales must list one or more numbers, not {meta_scales!r}.")
    metric = FubiniStudyMetric(as_program(split.circuit), split.weight_columns)
    require_derivatives(metric, len(scales) * len(origins), "The curve of log κ")
    geometry = Geometry.of(metric, origins[:CHUNK_ROWS], seed)

    def at(scale: float) -> np.ndarray:
        def measure(part: slice) -> np.ndarray:
            rows = origins[part].copy()
            rows[:, geometry.columns] += scale * directions[part]
            loss, gradients = geometry.loss(rows, np.inf)
            values = log_kappa(np.maximum(loss.eigenvalues[:, ::-1], 0), geometry.rank)
            return np.column_stack([values, (gradients * directions[part]).sum(axis=1)])

        advance()
        return _in_chunks(measure, len(origins))

    with progress("log κ against λ", len(scales)) as advance:
        table = np.array([at(scale) for scale in scales])
    return LogKappaCurve(scales, table[..., 0], table[..., 1])


def log_kappa_monitor(
    split: SplitCircuit, origins: np.ndarray, seed: int
) -> Callable[[np.ndarray], float]:
    """Return the median exact log κ of the rows as a function of θ_task; NaN if it is slow."""
    try:
        with work_limit(MONITOR_WORK):
            metric = FubiniStudyMetric(as_program(split.circuit), split.weight_columns)
            require_work(metric.work * len(origins), "log κ")
            geometry = Geometry.of(metric, origins[:2], seed)
    except LimitError:
        return lambda task: math.nan
    inputs = np.zeros(len(split.inputs))
    return lambda task: float(np.median(geometry.log_kappa(origins + split.rows(inputs, task))))


def _in_chunks(measure: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
    """Only a few rows' matrices are held at a time."""
    return np.concatenate(map_chunks(lambda *ends: measure(slice(*ends)), count, CHUNK_ROWS))
