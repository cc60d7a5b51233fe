"""A device with shot noise only, billed as IBM bills, that takes all starts in one batch."""

import functools

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from qiskit_fsmetric._billing import count_bases, default_cost, shot_seconds
from qiskit_fsmetric._ir import as_program, lower
from qiskit_fsmetric._sim import simulator
from qiskit_fsmetric.execution.gate_angles import GateAngles
from qiskit_fsmetric.execution.readout import MAX_DIVISION, MIN_SHOTS, repeats_by_weight
from qiskit_fsmetric.execution.shift_plan import ShiftPlanner


class Device:
    """Each Pauli term gets independent normal noise of variance (1 − ⟨P⟩²)/shots.

    So many `copies` multiply the shots that a second buys.
    """

    def __init__(self, problem, seed, copies=1):
        self.program, self.hamiltonian = as_program(problem.circuit), problem.hamiltonian
        self.rng, self.copies = np.random.default_rng(seed), copies
        self.gates = GateAngles(problem.circuit, placed=False, directory=None)
        self.weights = self.hamiltonian.coeffs.real
        terms = [SparsePauliOp(pauli) for pauli in self.hamiltonian.paulis]
        self.terms = simulator(self.program).expectations(terms)
        self.terms_by_gate = simulator(lower(self.gates.circuit)).expectations(terms)
        self.bases = count_bases([self.hamiltonian])
        self.at = functools.cache(functools.partial(Meter, self))

    def planned(self, shots):
        return self.at(shots, by_weight=True)

    def exact(self, rows):
        return self.terms.values(rows) @ self.weights

    def bill(self, circuits, shots):
        return default_cost(circuits, shots, shot_seconds())


class Meter:
    """With `by_weight`, heavy bases get more of the shots, as in a planned run."""

    def __init__(self, device, shots, by_weight=False):
        self.device, self.shots = device, shots
        self.taken = shots * device.copies
        division = min(MAX_DIVISION, shots // MIN_SHOTS) if by_weight else 1
        if division > 1 and (repeats := repeats_by_weight([device.hamiltonian], division)):
            self.taken = self.taken * repeats[0] / division

    @functools.cached_property
    def shifts(self):
        device = self.device
        planner = ShiftPlanner(device.gates, [device.hamiltonian], self.shots * device.copies)
        plan = planner.plan(range(len(device.program.parameters)))
        sums = np.zeros((len(device.weights), len(plan.sums)))
        for column, (_, terms) in enumerate(plan.sums):
            sums[list(terms), column] = device.weights[list(terms)]
        return plan, sums

    def sampled(self, means):
        spread = np.sqrt((1 - means**2).clip(0) / self.taken)
        return means + spread * self.device.rng.standard_normal(means.shape, np.float32)

    def values(self, rows):
        return (self.sampled(self.device.terms.values(rows)) @ self.device.weights)[:, None]

    def linearize(self, rows, columns):
        plan, sums = self.shifts
        means = self.device.terms_by_gate.values(plan.angles(rows))
        return plan.assemble(rows, self.sampled(means) @ sums)

    def cost(self, rows, columns=()):
        circuits = rows * (self.shifts[0].circuits if len(columns) else 1)
        return self.device.bill(circuits * self.device.bases, self.shots)
