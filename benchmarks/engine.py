"""The rotation kernel against one core's peak, a first call, and the memory of large calls."""

import os
import subprocess
import sys
import tempfile
import timeit

import numba
import numpy as np
from qiskit.circuit.library import efficient_su2

from qiskit_fsmetric._ir.lowering import lower
from qiskit_fsmetric._sim.statevector.half_angles import half_angles
from qiskit_fsmetric._sim.statevector.rotations import evolve
from qiskit_fsmetric._sim.statevector.space import Space
from qiskit_fsmetric._util.simd import LANES, lane_sum, splat
from qiskit_fsmetric._util.threads import thread_limit

PROCESS = """
import resource, time
import numpy as np
import qiskit_fsmetric as fsm
from qiskit.circuit.library import efficient_su2
from qiskit_ibm_runtime.fake_provider import FakeFez
start = time.perf_counter()
{call}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
print(f"{{time.perf_counter() - start:.1f}} s | {{peak:.2f}} GiB |")
"""
ANALYZE = "fsm.analyze(fsm.ansatz.hea_ring(10, 4), FakeFez(), seed=0)"
CALLS = {
    "first `analyze`, compiling": ANALYZE,
    "the same in a later process": ANALYZE,
    "600 × 600 metric, 100 qubits": (
        "fsm.metric_tensor(efficient_su2(100, reps=2, entanglement='pairwise'), np.ones(600))"
    ),
    "a million pairs, 8 × 4": "fsm.expressibility(efficient_su2(8, reps=4), pairs=10**6)",
    "a million gradients, 8 × 4": "fsm.gradient_variance(efficient_su2(8, reps=4), samples=10**6)",
    "two pairs, 26 × 1": "fsm.expressibility(efficient_su2(26, reps=1), pairs=2)",
}


@numba.njit(fastmath={"contract"})
def multiply_adds(rounds, factor):
    k = splat(factor)
    a, b, c, d, e, f = splat(1.0), splat(2.0), splat(3.0), splat(4.0), splat(5.0), splat(6.0)
    for _ in range(rounds):
        a, b, c, d, e, f = a * k + k, b * k + k, c * k + k, d * k + k, e * k + k, f * k + k
    return lane_sum(a + b + c + d + e + f)


def best(call):
    return min(timeit.repeat(call, number=1, repeat=5))


def kernel_table():
    peak = 6 * LANES * 10**7 / best(lambda: multiply_adds(10**7, 0.5))
    block = np.ones(2**26)
    bandwidth = 2 * block.nbytes / best(lambda: np.negative(block, out=block))
    print(f"One core peaks at {peak / 1e9:.1f}·10⁹ multiply-adds a second", end=" ")
    print(f"and moves {bandwidth / 1e9:.0f} GB/s to and from memory.\n")
    print(
        "| qubits × reps | share of the arithmetic peak | traffic, as a share of that bandwidth |"
    )
    print("|---|---|---|")
    for width, reps, rows in ((8, 4, 256), (10, 10, 64), (14, 4, 8), (18, 3, 1), (24, 2, 1)):
        space = Space(lower(efficient_su2(width, reps=reps, entanglement="linear")).paulis)
        angles = half_angles(np.random.default_rng(0).uniform(0, 6, (rows, len(space.paulis))))
        states = space.prepare(angles)
        runs, sweeps, _ = space.plan.tables(states)
        seconds = best(lambda s=states, p=space.plan, a=angles: evolve(s, p, a)) / rows
        # A butterfly's loops count its groups of 2^steps places; a sweep of phases counts cells.
        updates = sum(
            (stop - first) << (inner + outer + (0 if phases else stop - first - 1) + used - bits)
            for start, end, bits, used in runs[:, :4]
            for first, stop, phases, inner, outer in sweeps[start:end, :5]
        )
        traffic = 32 * (2 ** runs[:, 3]).sum() / seconds / bandwidth
        print(f"| {width} × {reps} | {2 * updates / seconds / peak:.0%} | {traffic:.0%} |")


def process_table():
    print("\n| call in a new process | time | peak memory, libraries included |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "FSMETRIC_PROGRESS": "0"}
        for name, call in CALLS.items():
            command = [sys.executable, "-c", PROCESS.format(call=call)]
            print(
                f"| {name} |", subprocess.check_output(command, env=environment, text=True), end=""
            )


if __name__ == "__main__":
    # First, because a child's peak memory starts from its parent's.
    process_table()
    print()
    with thread_limit(1):
        kernel_table()
