"""Runs chunks of work on a pool of threads."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController, threadpool_limits

_T = TypeVar("_T")
_WORK_PER_PART, _MOST_PARTS = 2e6, 64
_MANY_CHUNKS = 8

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_pieces: ContextVar[int] = ContextVar("pieces", default=1)
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Use at most this many threads inside the block."""
    token = _limit.set(max(1, min(threads, thread_count())))
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """Return the threads to use: NUMBA_NUM_THREADS, by default the cores this process may use."""
    if _limit.get() == 1 or os.environ.get("QISKIT_IN_PARALLEL") == "TRUE":
        return 1
    return _limit.get() or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def map_chunks(work: Callable[[int, int], _T], count: int, chunk: int) -> list[_T]:
    """Return `work(start, stop)` for consecutive chunks of `range(count)`, in order.

    The chunks do not depend on the thread count, so neither do the results. Work that is split
    here runs with one thread of BLAS, and with its share of any threads that are left over.
    """
    starts = range(0, count, max(1, chunk))
    threads, pieces = min(thread_count(), len(starts)), _pieces.get() * len(starts)

    def run(start: int) -> _T:
        # Nested work checks too, or Ctrl-C would wait for the whole of each outer chunk.
        if any(stop.is_set() for stop in _stops.get()):
            raise CancelledError
        token = _pieces.set(pieces)
        try:
            return work(start, min(start + starts.step, count))
        finally:
            _pieces.reset(token)

    if threads <= 1:
        return [run(start) for start in starts]

    results: list[Any] = [None] * len(starts)
    pending = iter(enumerate(starts))
    stopped = threading.Event()

    def drain() -> None:
        _stops.set((*_stops.get(), stopped))
        _limit.set(thread_count() // threads)
        try:
            for position, start in pending:
                results[position] = run(start)
        except CancelledError:
            if not stopped.is_set():
                raise
        except BaseException:  # Ctrl-C too must stop the other threads.
            stopped.set()
            raise

    pool = _pool(os.getpid())
    with pool.single_threaded_blas():
        futures = [pool.submit(copy_context().run, drain) for _ in range(threads - 1)]
        try:
            copy_context().run(drain)
        finally:
            started = [future for future in futures if not future.cancel()]
            try:
                errors = [future.exception() for future in started]
            finally:
                stopped.set()
    for error in filter(None, errors):
        raise error
    return results


def is_well_split() -> bool:
    """Whether this work is already one of many chunks, whatever the thread count."""
    return _pieces.get() >= _MANY_CHUNKS


def fixed_parts(work: float, most: int) -> int:
    """Return into how many parts to cut one step of so many operations, for any thread count."""
    return max(1, min(int(work / _WORK_PER_PART), most, _MOST_PARTS))


def single_threaded_blas() -> AbstractContextManager[None]:
    """Keep BLAS from starting threads, which would then spin idle beside ours and torch's."""
    return _pool(os.getpid()).single_threaded_blas()


class _Pool(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(numba.config.NUMBA_NUM_THREADS, "fsmetric")  # type: ignore[attr-defined]
        self._blas = ThreadpoolController().select(user_api="blas")
        self._blas_lock = threading.Lock()
        self._blas_users = 0

    @contextmanager
    def single_threaded_blas(self) -> Iterator[None]:
        # The setting is process-wide, so the first caller in sets it and the last out restores it.
        with self._blas_lock:
            if not self._blas_users:
                self._limiter = self._blas.limit(limits=1)
            self._blas_users += 1
        try:
            yield
        finally:
            with self._blas_lock:
                self._blas_users -= 1
                if not self._blas_users:
                    self._limiter.restore_original_limits()


@cache
def _pool(process: int) -> _Pool:
    """One pool per process: a fork inherits the object but not its threads."""
    return _Pool()


# Under this many operations, a step is mostly Python, and a second thread only waits for it.
WORK_FOR_THREADS = 5e7


@contextmanager
def short_steps(work: float = WORK_FOR_THREADS) -> Iterator[None]:
    """Keep BLAS and torch on one thread, and the engine too if a step's `work` is small.

    Each library's idle threads spin while the next library works, which triples the time.
    """
    with threadpool_limits(1), thread_limit(1 if work < WORK_FOR_THREADS else thread_count()):
        yield
