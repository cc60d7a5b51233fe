"""The share of long calls that more cores cannot shorten. It needs two threads, and not Windows.

A timer interrupts whichever thread is using a core. The sample counts if that thread holds the GIL,
or if no thread of our pool has work. By Amdahl's law, 5% allows at least 9 times on 16 cores.
"""

import ctypes
import signal
import time
from functools import partial

import numba
import numpy as np
from qiskit.circuit.library import real_amplitudes, zz_feature_map

import qiskit_fsmetric as fsm
from qiskit_fsmetric._util import threads

from .circuits import linear, qaoa, ring_zz, total_z
from .harness import duration

_LEAST_SECONDS = 4
_holds_gil = numba.types.ExternalFunction("PyGILState_Check", numba.types.int32())
# Samples with the GIL, alone, and in parallel; then the tasks that the pool is working on.
_counts = np.zeros(4, np.int64)
_COUNTS_AT = _counts.ctypes.data


@numba.extending.intrinsic
def _pointer(_, address):
    kind = numba.types.CPointer(numba.types.int64)
    return kind(address), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(kind)
    )


@numba.cfunc("void(int32)")
def _sample(_):
    counts = _pointer(_COUNTS_AT)
    counts[0 if _holds_gil() else 2 if counts[3] else 1] += 1


def _counted(task, *arguments):
    _counts[3] += 1
    try:
        return task(*arguments)
    finally:
        _counts[3] -= 1


def shares(interface, work, call):
    call()
    _counts[:], submit, calls = 0, threads._Pool.submit, 0
    threads._Pool.submit = lambda pool, *task: submit(pool, _counted, *task)
    # Python's own handlers run only once they have the GIL.
    ctypes.CDLL(None).signal(signal.SIGPROF, ctypes.c_void_p(_sample.address))
    signal.setitimer(signal.ITIMER_PROF, 1e-3, 1e-3)
    start = time.process_time()
    while (spent := time.process_time() - start) < _LEAST_SECONDS:
        call()
        calls += 1
    signal.setitimer(signal.ITIMER_PROF, 0)
    threads._Pool.submit = submit
    held, alone, _ = _counts[:3] / _counts[:3].sum()
    return f"| `{interface}` | {work} | {duration(spent / calls)} | {held:.1%} | {alone:.1%} |"


def _points(circuit, count):
    return np.random.default_rng(0).uniform(0, 6, (count, circuit.num_parameters))


def _calls():
    features = zz_feature_map(10).compose(real_amplitudes(10))
    for name, circuit, pairs in (
        ("8 × 4", linear(8, 4), 300_000),
        ("zz_feature_map, 10 qubits", features, 50_000),
        ("14 × 4", linear(14, 4), 5000),
        ("20 × 2", linear(20, 2), 64),
    ):
        call = partial(fsm.expressibility, circuit, pairs=pairs, seed=0)
        yield "expressibility", f"{pairs:,} pairs, {name}", call
    for name, circuit, observable, samples in (
        ("8 × 4", linear(8, 4), total_z(8), 150_000),
        ("14 × 4", linear(14, 4), total_z(14), 2500),
        ("QAOA, 20 × 3", qaoa(20, 3), ring_zz(20), 32),
    ):
        settings = {"samples": samples, "method": "statevector", "seed": 0}
        call = partial(fsm.gradient_variance, circuit, observable, **settings)
        yield "gradient_variance", f"{samples:,} samples, {name}", call
    for width, reps, count in ((8, 4, 4000), (18, 3, 1)):
        call = partial(fsm.metric_tensor, linear(width, reps), _points(linear(width, reps), count))
        yield "metric_tensor", f"{count:,} of {width} × {reps}", call
    yield "conditioning", "14 × 4", partial(fsm.conditioning, linear(14, 4), seed=0)
    for width, reps, count in ((12, 4, 30_000), (24, 3, 1)):
        job = [(linear(width, reps), total_z(width), _points(linear(width, reps), count))]
        work = f"{count:,} of {width} × {reps}"
        yield "ExactEstimator", work, lambda job=job: fsm.ExactEstimator().run(job).result()


if __name__ == "__main__":
    print("| interface | work | CPU time | holds the GIL | otherwise serial |")
    print("|---|---|---|---|---|")
    for arguments in _calls():
        print(shares(*arguments), flush=True)
