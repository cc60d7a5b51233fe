"""Circuits, an independent reference, and an estimator whose jobs fail on demand."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, real_amplitudes
from qiskit.primitives import BaseEstimatorV2
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_ibm_runtime import EstimatorOptions
from qiskit_ibm_runtime.exceptions import RuntimeInvalidStateError, RuntimeJobFailureError
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_fsmetric import ExactEstimator

ISING = SparsePauliOp(["ZZ", "XI", "IX"], [-1, -0.5, -0.5])
ISING_GROUND = -np.sqrt(2)
ANSATZ = real_amplitudes(2, reps=1)
OBSERVABLES = [SparsePauliOp("IIZ"), SparsePauliOp(["XYI", "ZIZ", "III"], [0.5, -1, 2])]


def awkward_circuit():
    """Shared parameters, expressions, controlled rotations; the input sorts after the weights."""
    x, a, b, c = map(Parameter, "xabc")
    circuit = QuantumCircuit(3, global_phase=c)
    circuit.h([0, 1])
    circuit.ry(x, 2)
    circuit.crx(a, 0, 2)
    circuit.ry(2 * a + b, 1)
    circuit.rzz(x * b, 1, 2)
    circuit.u(a, b.sin(), 0.3, 0)
    circuit.cp(c, 1, 0)
    circuit.compose(_evolution(b), [0, 1], inplace=True)
    circuit.rx(c**2, 2)
    return circuit, [x]


def _evolution(time):
    circuit = QuantumCircuit(2)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XY", "ZI"], [0.7, 0.2]), time), [0, 1])
    return circuit.decompose()


def reference_values(circuit, observables, row):
    state = Statevector(circuit.assign_parameters(row))
    return np.array([state.expectation_value(observable).real for observable in observables])


def reference_jacobian(circuit, observables, row, step=1e-6):
    moves = step * np.eye(len(row))
    up = np.array([reference_values(circuit, observables, row + move) for move in moves])
    down = np.array([reference_values(circuit, observables, row - move) for move in moves])
    return (up - down).T / (2 * step)


class Service:
    """Keeps jobs by id and tag. `faults` maps a job's number to what goes wrong with it."""

    def __init__(self, faults=None):
        self.submitted = []
        self.faults = faults or {}
        self.on_event = lambda: None

    def job(self, job_id):
        return next(job for job in self.submitted if job.job_id() == job_id)

    def active_instance(self):
        return "open"

    def instances(self):
        return []

    def jobs(self, job_tags, instance):
        return [job for job in self.submitted if set(job_tags) <= set(job.tags)]


class Job:
    def __init__(self, service, pubs, tags):
        self.number, self.tags, self.pubs = len(service.submitted), tags, pubs
        self.service = service

    def job_id(self):
        return f"job{self.number}"

    def status(self):
        return self.service.faults.get(self.number, "DONE")

    def result(self):
        self.service.on_event()
        if self.status() == "ERROR":
            raise RuntimeJobFailureError("the fridge is warm")
        if self.status() == "CANCELLED":
            raise RuntimeInvalidStateError("Job was cancelled.")
        if self.status() == "QUEUED":
            raise ConnectionError("no route")
        return ExactEstimator(default_precision=0.01, seed=self.number).run(self.pubs).result()


class Hardware(BaseEstimatorV2):
    """An estimator whose backend has a service, as a real one does."""

    _fake = FakeManilaV2()

    def __init__(self, service, **options):
        self.service = self._fake.service = service
        self.options = EstimatorOptions(**options)

    def backend(self):
        return self._fake

    def run(self, pubs, *, precision=None):
        self.service.on_event()
        job = Job(self.service, pubs, list(self.options.environment.job_tags))
        self.service.submitted.append(job)
        self.service.on_event()
        return job
