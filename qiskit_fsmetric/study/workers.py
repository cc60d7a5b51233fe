"""Where jobs run: in this process, on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from typing import Any

from ..errors import FSMetricError, InputError
from ..typing import Scheduler
from .jobs import Job, Outcome, attempt

Finished = Generator[tuple[Job, Outcome], None, None]

# Each worker has one core, so no library in it may start threads of its own.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)
_CONNECT_SECONDS = 5


def run_here(jobs: Sequence[Job]) -> Finished:
    for job in jobs:
        yield job, attempt(job)


def run_on_processes(jobs: Sequence[Job], workers: int) -> Finished:
    """Give each worker a pool of its own, so that one that dies costs only its own job."""
    waiting = deque(jobs)
    pools = [_start_worker() for _ in range(workers)]
    running: dict[Future[Outcome], tuple[Job, int]] = {}

    def feed(worker: int) -> None:
        if waiting:
            job = waiting.popleft()
            running[pools[worker].submit(attempt, job)] = job, worker

    try:
        for worker in range(workers):
            feed(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                error = future.exception()
                if isinstance(error, BrokenExecutor):
                    pools[worker] = _start_worker()
                feed(worker)
                yield job, Outcome.failed(error) if error else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def run_on_dask(jobs: Sequence[Job], scheduler: Scheduler | None) -> Finished:
    """Dask itself moves the jobs of a lost worker to the others."""
    try:
        import distributed
    except ImportError as error:
        raise FSMetricError('A scheduler needs: pip install "qiskit-fsmetric[dask]".') from error

    with contextlib.ExitStack() as stack:
        client = scheduler
        if not isinstance(client, distributed.Client):
            try:
                client = distributed.Client(
                    scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, TypeError) as error:
                raise InputError(f"No Dask scheduler at {scheduler!r}: {error}") from error
            stack.enter_context(contextlib.closing(client))
        # As an argument the job would be taken apart, in Dask's search for futures.
        futures = {client.submit(partial(attempt, job), pure=False): job for job in jobs}
        stack.callback(lambda: client.cancel(list(futures)))
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except distributed.client.FutureCancelledError as error:
                raise FSMetricError(f"The Dask scheduler dropped the study: {error}") from error
            except Exception as error:
                outcome = Outcome.failed(error)
            # While a future is held, Dask computes it again if its worker is lost.
            future.release()
            yield futures.pop(future), outcome


def _start_worker() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it is gone, even if it was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
