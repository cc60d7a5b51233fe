"""Work on samples, on all threads, in memory that does not grow with their number."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

import numpy as np

from .._util.limits import OPERATIONS_PER_SECOND, memory_limit, require_memory
from .._util.progress import progress
from .._util.simd import LANES
from .._util.threads import map_chunks, single_threaded_blas, thread_limit

Sums = TypeVar("Sums")

_MOST_TASKS = 64
CHUNK_BYTES = 1 << 21
METRIC_CHUNK_BYTES = 1 << 23
"""A chunk of metrics makes many more calls, which outweigh the cache."""
_CHUNK_WORK = 5e6
"""About a millisecond, against which the Python around each chunk is small."""


def reduce_samples(
    text: str,
    samples: int,
    size: float,
    summarise: Callable[[int, int], Sums],
    merge: Callable[[Sums, Sums], Sums],
) -> Sums:
    """Merge `summarise(start, stop)` over chunks of the samples.

    The chunks and the order of the merges do not depend on the thread count. `size` is the
    working memory of one sample.
    """
    # Small samples go in longer chunks, or the Python around each would take most of the time.
    chunk = 64 * min(max(samples // 512, min(int(CHUNK_BYTES / 64 // size), 4), 1), 8)
    chunk *= max(1, min(samples // (_MOST_TASKS * chunk), 8))
    chunks = max(1, samples // chunk)
    with progress(text, chunks) as advance, thread_limit(int(memory_limit() // size)):

        def one(index: int) -> Sums:
            # The last chunk takes the remainder, which alone might be too few for a variance.
            sums = summarise(index * chunk, samples if index == chunks - 1 else (index + 1) * chunk)
            advance()
            return sums

        def task(first: int, stop: int) -> Sums:
            return functools.reduce(merge, map(one, range(first, stop)))

        return functools.reduce(merge, map_chunks(task, chunks, -(-chunks // _MOST_TASKS)))


def map_samples(
    work: Callable[[int, int], np.ndarray],
    count: int,
    *,
    size: float,
    cost: float,
    what: str,
    chunk_bytes: int = CHUNK_BYTES,
) -> np.ndarray:
    """Join `work(start, stop)` over chunks of samples that fit the cache and the memory limit.

    Args:
        work: Computes the results of a range of samples.
        count: The number of samples.
        size: The bytes of working memory per sample.
        cost: The operations per sample.
        what: Names the work in its progress bar, or in an error.
        chunk_bytes: The working memory to aim for in one chunk.
    """
    require_memory(size, what)
    chunk = max(1, int(chunk_bytes // size))
    if count * cost > 2 * _CHUNK_WORK:
        chunk = min(chunk, max(LANES, int(_CHUNK_WORK // cost), -(-count // 8)))
    if chunk > LANES:
        chunk -= chunk % LANES
    if count <= chunk:
        return work(0, count)
    # Short work is usually one step of something that shows its own progress.
    shown = progress(what, count) if count * cost > OPERATIONS_PER_SECOND else nullcontext()
    with thread_limit(int(memory_limit() // (size * chunk))), shown as advance:

        def run(start: int, stop: int) -> np.ndarray:
            result = work(start, stop)
            if advance:
                advance(stop - start)
            return result

        return np.concatenate(map_chunks(run, count, chunk))


def map_metrics(
    work: Callable[[int, int], np.ndarray], count: int, size: float, cost: float
) -> np.ndarray:
    """`map_samples` for work on metrics."""
    with single_threaded_blas():
        return map_samples(
            work, count, size=size, cost=cost, what="The metric", chunk_bytes=METRIC_CHUNK_BYTES
        )
