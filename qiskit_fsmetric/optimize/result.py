"""What `minimize` returns."""

import contextlib

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from scipy.optimize import OptimizeResult

from .._ir import is_measurement
from ..cost import duration
from ..errors import InputError
from ..execution import Evaluator, Run, ShiftEvaluator
from .task import Task


class MinimizeResult(OptimizeResult):
    """SciPy's result, with what is needed to go on at the device.

    Attributes:
        x: The parameters, shape (P,), in `circuit.parameters` order. It is the last point, unless
            that is worse than the start by more than shot noise: then it is the start, and
            `success` is False.
        success: False also if a callback or the budget ended the run before its last estimate.
        message: Says how the run ended.
        nit: The number of steps.
        fun: The value at `x`. On a device it includes the device's noise.
        stderr: The standard error of `fun`: from shots, or from truncation in a wide simulation.
        history: The value at the start and after each step.
        seconds: The QPU time billed for the whole run, across restarts.
        plan: How the budget was to be spent, or None if the run had a fixed number of steps.
        circuit: Bound to `x`, for an Estimator. With a backend it is in its instruction set.
        observable: On the wires of `circuit`.
        sampler_circuit: For an observable of Zs alone, as in QAOA, the bound circuit that measures
            logical qubit i into bit i of the register "meas". Otherwise None.
        initial_point: The start, shape (P,).
        seed: Repeats the run.
        checkpoint: The run's directory, or None.
    """

    def __repr__(self) -> str:
        error = f" ± {self.stderr:.2g}" if self.stderr else ""
        time = f", {duration(self.seconds)} of QPU time" if self.seconds else ""
        steps = f"{self.nit:,} step{'s' * (self.nit != 1)}"
        return f"MinimizeResult({self.fun:.8g}{error} after {steps}{time}: {self.message})"


def bound_circuits(
    task: Task, run: Run, evaluator: Evaluator, point: np.ndarray
) -> dict[str, object]:
    """Return the result's `circuit`, `observable` and `sampler_circuit`."""
    program, observable, sampled = task.program, task.observable, None
    is_diagonal = all(set(letters) <= set("Z01") for letters, _, _ in observable.to_sparse_list())
    if isinstance(evaluator, ShiftEvaluator) and run.device.backend is not None:
        circuit, observable = evaluator.bound(point)
        # The whole state may not fit a device that holds the tailored circuit.
        with contextlib.suppress(InputError):
            sampled = evaluator.sampled(point) if is_diagonal else None
    else:
        circuit = _without_measurements(program.circuit.assign_parameters(point))
        sampled = _measuring(circuit, program.logical_wires) if is_diagonal else None
    return {"circuit": circuit, "observable": observable, "sampler_circuit": sampled}


def _without_measurements(circuit: QuantumCircuit) -> QuantumCircuit:
    circuit.data = [gate for gate in circuit.data if not is_measurement(gate.name)]
    return circuit


def _measuring(circuit: QuantumCircuit, wires: tuple[int, ...]) -> QuantumCircuit:
    measured = QuantumCircuit(circuit.qubits, bits := ClassicalRegister(len(wires), "meas"))
    for gate in circuit.data:
        measured.append(gate)
    measured.measure(list(wires), bits)
    return measured
