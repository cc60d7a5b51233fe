"""Values, gradients and the metric of a circuit: on the engine, or through an estimator."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp

from .._ir import Operator, Program, as_paulis, isa_fault, layout_wires
from ..cost import Cost
from ..typing import Approximation
from .engine_evaluator import EngineEvaluator as EngineEvaluator
from .experiment import Experiment
from .gate_angles import GateAngles
from .jobs import Request
from .measured_metric import MeasuredMetric
from .readout import Readout
from .run import Run
from .shift_plan import Pullback, ShiftPlan, ShiftPlanner


class _Purchase(NamedTuple):
    """A plan with an experiment for each batch of its readout; `shots` is None for the usual."""

    plan: ShiftPlan
    readout: Readout
    experiments: list[Experiment]
    shots: int | None


class ShiftEvaluator:
    """Buys what a ShiftPlanner chooses. A call's values, shifts and metric share their jobs.

    Attributes:
        copies: Of the circuit, which run side by side.
        effective_shots: What one shot of them all is worth, in shots of the best alone.
    """

    def __init__(self, program: Program, observables: Sequence[SparsePauliOp], run: Run) -> None:
        circuit, device = program.circuit, run.device
        self._placed = circuit.layout is not None or (
            device.backend is not None
            and circuit.num_qubits == device.backend.num_qubits
            and not isa_fault(circuit, device.backend.target)
        )
        self._run, self._program, self._observables = run, program, observables
        self._gates = GateAngles(
            circuit, placed=self._placed, directory=run.directory, on_hardware=device.paid
        )
        self.planner = ShiftPlanner(
            self._gates,
            observables,
            device.shots if device.takes_shots else None,
            # That estimator simulates anew for each observable, so partial sums would cost more.
            together=not isinstance(device.estimator, StatevectorEstimator),
            verbatim=run.shift_rule == 1,
        )
        self._experiment = run.experiment(
            self._gates.circuit, self.planner.readouts.sent, placed=self._placed
        )
        self._purchases: dict[tuple[int, ...], list[_Purchase]] = {}
        self._metrics: dict[str, MeasuredMetric] = {}
        self._shots: int | None = None
        self._by_weight = False
        self._views: dict[tuple[int | None, bool, int], ShiftEvaluator] = {}
        self.copies = len(self._experiment.copies.wires)
        self.effective_shots = self._experiment.copies.effective_shots
        self.planner = self.planner.at(device.shots, self.copies)

    def at(self, shots: int, *, by_weight: bool = False) -> "ShiftEvaluator":
        """Return the evaluator of the same placed circuit with so many shots for each circuit.

        `by_weight` gives heavy bases more of them for values too, not only for gradients.
        """
        return self._view(shots, by_weight, self.copies)

    def _view(self, shots: int | None, by_weight: bool, copies: int) -> "ShiftEvaluator":
        if (shots, by_weight, copies) not in self._views:
            view = self._views[shots, by_weight, copies] = copy.copy(self)
            view._shots, view._by_weight, view._purchases = shots, by_weight, {}
            view._experiment, view.copies = self._experiment.on_copies(copies), copies
            view.planner = self.planner.at(shots or self._run.device.shots, copies)
        return self._views[shots, by_weight, copies]

    def bound(self, point: np.ndarray) -> tuple[QuantumCircuit, SparsePauliOp]:
        """Return one copy of the device's circuit at `point`, and the first observable on it."""
        one, readout = (
            self._experiment.on_copies(1),
            self.planner.readouts.of(self.planner.plan(()).sums[:1]),
        )
        pieces = [one.placement.observables[k] for k in readout.batches[0].observables]
        scaled = map(SparsePauliOp.__mul__, pieces, readout.matrix.toarray()[0])
        return one.bound(self._gates.angles.evaluate(point[None])[0]), SparsePauliOp.sum([*scaled])

    def sampled(self, point: np.ndarray) -> QuantumCircuit:
        """Return the user's state at `point` for the device, with qubit i measured into bit i."""
        one, placer = self._experiment.on_copies(1), self._run.placer
        if placer.tailors and not self._placed:
            # The run may be over, so nothing goes into its directory.
            placer = dataclasses.replace(placer, directory=None, tailors=False, copies=1)
            one = Experiment(self._gates.circuit, self._observables, placer, placed=False, where="")
        circuit = one.bound(self._gates.angles.evaluate(point[None])[0])
        wires = layout_wires(self._program.circuit if self._placed else one.circuit)
        circuit.add_register(bits := ClassicalRegister(len(wires), "meas"))
        circuit.measure(wires, bits)
        return circuit

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the expectation values, (rows, observables)."""
        return self.linearize(rows, ())[0]

    def measure(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and their standard errors, each (rows, observables).

        Copies whose bias would outweigh their shots are left out. The cost is that of `values`.
        """
        shots = self._shots or self._run.device.shots
        copies = self._experiment.copies.most_accurate(self._observables, shots)
        view = self._view(self._shots, self._by_weight, copies)
        purchase = view._purchase(len(rows), ())
        (values, _), _ = view._buy(purchase, rows, [])
        variances = [
            _over_repeats(stds**2, batch.repeats) / batch.repeats
            for stds, batch in zip(self._run.jobs.stds, purchase.readout.batches, strict=True)
        ]
        return values, purchase.readout.errors(variances)

    def linearize(self, rows: np.ndarray, columns: Sequence[int]) -> tuple[np.ndarray, Pullback]:
        """Return the values, and a pullback that is right at least for `columns`."""
        return self._buy(self._purchase(len(rows), columns), rows, [])[0]

    def descent(
        self, point: np.ndarray, approx: Approximation | None
    ) -> tuple[float, np.ndarray, np.ndarray | None]:
        """Return the one observable's value and gradient and, if `approx` is given, the metric."""
        requests = [] if approx is None else self._metric(approx).requests(point)
        purchase = self._purchase(1, range(len(point)))
        (values, pullback), moments = self._buy(purchase, point[None], requests)
        metric = None if approx is None else self._metric(approx).assemble(point, moments)
        return values[0, 0], pullback(np.ones((1, 1)))[0], metric

    def cost(
        self, rows: int, columns: Sequence[int] = (), approx: Approximation | None = None
    ) -> Cost:
        """Return the cost of one call: values, derivatives by `columns`, and a metric."""
        layers = [] if approx is None else self._metric(approx).experiments
        return self._cost(self._purchase(rows, columns), rows, layers)

    def _metric(self, approx: Approximation) -> MeasuredMetric:
        if approx not in self._metrics:
            self._metrics[approx] = MeasuredMetric(self._gates, self._run, approx, self._placed)
        return self._metrics[approx]

    def _purchase(self, rows: int, columns: Sequence[int]) -> _Purchase:
        """Return the plan with shots by weight, unless that takes more shots or jobs."""
        key = tuple(columns)
        if key not in self._purchases:
            plan = self.planner.plan(key)
            # Near a basis state the heaviest basis has the least noise, until gates are shifted.
            weighs = plan.circuits > 1 or self._by_weight
            divisions = self.planner.readouts.divisions if weighs else [1]
            self._purchases[key] = [self._prepared(plan, division) for division in divisions]
        equal, *weighted = self._purchases[key]
        for purchase in weighted:
            cost, limit = self._cost(purchase, rows, []), self._cost(equal, rows, [])
            if cost.shots <= limit.shots and cost.jobs <= limit.jobs:
                return purchase
        return equal

    def _prepared(self, plan: ShiftPlan, division: int) -> _Purchase:
        readout, whole = self.planner.readouts.of(plan.sums, division), self._experiment
        count = len(self.planner.readouts.sent)
        experiments = [
            whole if len(batch.observables) == count else whole.only(batch.observables)
            for batch in readout.batches
        ]
        shots = (
            self._shots if division == 1 else (self._shots or self._run.device.shots) // division
        )
        return _Purchase(plan, readout, experiments, shots)

    def _cost(self, purchase: _Purchase, rows: int, layers: Sequence[Experiment]) -> Cost:
        plan, readout, experiments, shots = purchase
        counts = (rows * plan.circuits * batch.repeats for batch in readout.batches)
        sizes = [*zip(experiments, counts, strict=True)]
        return self._run.jobs.cost([*sizes, *((each, readout.division) for each in layers)], shots)

    def _buy(
        self, purchase: _Purchase, rows: np.ndarray, others: Sequence[Request]
    ) -> tuple[tuple[np.ndarray, Pullback], list[np.ndarray]]:
        """Return the values with their pullback, and the answers to the other requests."""
        plan, readout, experiments, shots = purchase
        angles = plan.angles(rows)
        wanted = [*(Request(experiment, angles) for experiment in experiments), *others]
        # A job has one number of shots, so a circuit gets more of them by standing in it again.
        repeats = [batch.repeats for batch in readout.batches] + [readout.division] * len(others)
        repeated = [
            request._replace(angles=np.repeat(request.angles, count, axis=0))
            for request, count in zip(wanted, repeats, strict=True)
        ]
        tables = list(map(_over_repeats, self._run.jobs.estimate(repeated, shots), repeats))
        own = len(experiments)
        return plan.assemble(rows, readout.sums(tables[:own])), tables[own:]


def _over_repeats(table: np.ndarray, repeats: int) -> np.ndarray:
    return table.reshape(-1, repeats, table.shape[1]).mean(axis=1)


Evaluator = EngineEvaluator | ShiftEvaluator


def make_evaluator(program: Program, observables: Sequence[Operator], run: Run) -> Evaluator:
    """Return the evaluator for the run's device. Observables are on the circuit's wires."""
    if run.device.exact:
        # Whoever names ExactEstimator gets exact values or a refusal.
        return EngineEvaluator(program, observables, None if run.device.own_simulator else 0.0)
    return ShiftEvaluator(program, [as_paulis(each) for each in observables], run)


def perturb(
    evaluator: Evaluator,
    rows: np.ndarray,
    columns: Sequence[int],
    distance: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Pullback]:
    """Like `linearize`, from three evaluations a row: SPSA's estimate along random signs."""
    signs = np.zeros_like(rows)
    signs[:, columns] = rng.choice([-1.0, 1.0], size=(len(rows), len(columns)))
    table = evaluator.values(
        np.concatenate([rows, rows + distance * signs, rows - distance * signs])
    )
    values, up, down = np.split(table, 3)
    slopes = (up - down) / (2 * distance)
    return values, lambda cotangent: signs * (slopes * cotangent).sum(axis=1, keepdims=True)
