"""Gives a peer all cores, each with an equal part of the batch."""

import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from itertools import count
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from qiskit_fsmetric._util.threads import thread_count

CORES = thread_count()
_keys, _calls = count(), {}


def over_processes(prepare, *batches):
    """Return a call that runs `prepare(*part)()` on every core, with `prepare` done beforehand."""
    key = next(_keys)
    jobs = zip(_workers(), _parts(batches), strict=True)
    for future in [worker.submit(_prepare, key, prepare, part) for worker, part in jobs]:
        future.result()
    return lambda: _joined([worker.submit(_call, key) for worker in _workers()])


def over_threads(function, *batches):
    """The same for a function that releases the GIL."""
    pool, parts = ThreadPoolExecutor(CORES), _parts(batches)
    return lambda: _joined([pool.submit(function, *part) for part in parts])


def _parts(batches):
    return list(zip(*(np.split(batch, CORES) for batch in batches), strict=True))


def _joined(futures):
    return np.concatenate([future.result() for future in futures])


@cache
def _workers():
    return [ProcessPoolExecutor(1, get_context("spawn")) for _ in range(CORES)]


def _prepare(key, prepare, part):
    os.environ["OMP_NUM_THREADS"] = os.environ["QULACS_NUM_THREADS"] = "1"
    _calls[key] = prepare(*part)
    threadpool_limits(1)


def _call(key):
    return _calls[key]()
