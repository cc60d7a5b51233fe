"""The one cost model: QPU time as IBM bills it, after its guide "Workload usage"."""

import contextlib
import math
import numbers
from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.providers import BackendV2
from qiskit.quantum_info import PauliList, SparsePauliOp
from qiskit.transpiler import Target

from .cost import Cost

JOB_OVERHEAD_SECONDS = 2.0
MAX_JOB_SHOTS = 10_000_000
# The default twirling rounds a circuit up to this many.
LEAST_SHOTS = 64
DEFAULT_REP_DELAY = 250e-6
# IBM's rule of thumb for the readout and reset of one shot.
READOUT_SECONDS = 100e-6


def repetition_delay(device: object) -> float:
    """Return the seconds between shots. A Target does not hold them, and gets IBM's usual."""
    delay = getattr(device, "default_rep_delay", None)
    return float(delay) if isinstance(delay, numbers.Real) and delay else DEFAULT_REP_DELAY


def circuit_seconds(circuit: QuantumCircuit | None, device: BackendV2 | Target | None) -> float:
    """Return the circuit's duration, or 0 if the device has none for its instructions."""
    if circuit is not None and device is not None:
        with contextlib.suppress(QiskitError):
            return circuit.estimate_duration(getattr(device, "target", device))
    return 0.0


def shot_seconds(
    circuit: QuantumCircuit | None = None,
    device: BackendV2 | Target | None = None,
    rep_delay: float | None = None,
) -> float:
    """Return the billed seconds of one shot: delay, circuit, readout and reset."""
    delay = repetition_delay(device) if rep_delay is None else rep_delay
    return delay + circuit_seconds(circuit, device) + READOUT_SECONDS


def billed_shots(shots: float) -> int:
    """Round a circuit's shots up as the runtime's default twirling does: to 64 at least."""
    shots = max(1, math.ceil(shots))
    each = max(LEAST_SHOTS, -(-shots // 32))
    return each * -(-shots // each)


def count_bases(observables: Sequence[SparsePauliOp]) -> int:
    """Return the circuits that measure all these observables at one point."""
    z = np.concatenate([observable.paulis.z for observable in observables])
    x = np.concatenate([observable.paulis.x for observable in observables])
    if not ((z & ~x).any(0).astype(int) + (x & ~z).any(0) + (x & z).any(0) > 1).any():
        return 1
    return len(PauliList.from_symplectic(z, x).unique().group_qubit_wise_commuting())


def default_cost(circuits: int, shots: float, seconds_a_shot: float) -> Cost:
    """Return the cost of so many circuits of `shots` each, under the runtime's default options.

    They go into as few jobs as hold them, and each job has one more circuit to calibrate readout.
    """
    each = billed_shots(shots)
    jobs = -(-circuits * each // MAX_JOB_SHOTS)
    total = circuits * each + jobs * min(each, MAX_JOB_SHOTS // 2)
    return Cost(jobs, circuits + jobs, total, jobs * JOB_OVERHEAD_SECONDS + total * seconds_a_shot)
