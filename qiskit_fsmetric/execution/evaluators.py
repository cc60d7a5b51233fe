"""Values, gradients and the metric of a circuit: on the engine, or through an estimator."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from .._ir import Program, isa_fault
from .._sim import Metric, simulator
from .._util.limits import require_memory
from ..cost import Cost
from ..typing import Approximation
from .gate_angles import GateAngles
from .jobs import Request
from .measured_metric import MeasuredMetric
from .run import Run

# From the loss's derivatives by the values, (rows, observables), to those by the parameters.
Pullback = Callable[[np.ndarray], np.ndarray]


class EngineEvaluator:
    """Exact values, and gradients by the adjoint method."""

    def __init__(self, program: Program, observables: Sequence[SparsePauliOp]) -> None:
        self._simulator = simulator(program)
        self._expectation = self._simulator.expectations(observables)
        self._metrics: dict[str, Metric] = {}

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the expectation values, (rows, observables)."""
        return self._expectation.values(rows)

    def linearize(self, rows: np.ndarray, columns: Sequence[int]) -> tuple[np.ndarray, Pullback]:
        """Return the values, and a pullback that is right at least for `columns`."""
        return self.values(rows), functools.partial(self._expectation.gradients, rows)

    def descent(
        self, point: np.ndarray, approx: Approximation | None
    ) -> tuple[float, np.ndarray, np.ndarray | None]:
        """Return the one observable's value and gradient and, if `approx` is given, the metric."""
        values, gradients = self._expectation.values_and_gradients(point[None])
        if approx is not None and approx not in self._metrics:
            self._metrics[approx] = self._simulator.metric(np.arange(len(point)), approx)
        metric = None if approx is None else self._metrics[approx].values(point[None])[0]
        return values[0, 0], gradients[0], metric

    def cost(
        self, rows: int, columns: Sequence[int] = (), approx: Approximation | None = None
    ) -> Cost:
        """The engine is free."""
        return Cost()


class ShiftEvaluator:
    """Values from an estimator, and gradients by ∂f/∂φ = (f(φ + π/2) − f(φ − π/2)) / 2.

    The rule (arXiv:1811.11184) is applied to each gate angle φ, and the chain rule leads from
    there to the parameters. A call's values, shifts and metric circuits share their jobs.
    """

    def __init__(self, program: Program, observables: Sequence[SparsePauliOp], run: Run) -> None:
        circuit, backend = program.circuit, run.device.backend
        self._placed = circuit.layout is not None or (
            backend is not None
            and circuit.num_qubits == backend.num_qubits
            and not isa_fault(circuit, backend.target)
        )
        self._run = run
        self._gates = GateAngles(circuit, placed=self._placed, directory=run.directory)
        self._live = self._gates.reaching(observables)
        self._experiment = run.experiment(self._gates.circuit, observables, placed=self._placed)
        self._metrics: dict[str, MeasuredMetric] = {}

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the expectation values, (rows, observables)."""
        return self._run.jobs.estimate(
            [Request(self._experiment, self._gates.angles.evaluate(rows))]
        )[0]

    def linearize(self, rows: np.ndarray, columns: Sequence[int]) -> tuple[np.ndarray, Pullback]:
        """Return the values, and a pullback that is right at least for `columns`."""
        gates = self._gates.depending_on(columns, self._live)
        (table,) = self._run.jobs.estimate([Request(self._experiment, self._shifted(rows, gates))])
        return self._differences(rows, gates, table)

    def descent(
        self, point: np.ndarray, approx: Approximation | None
    ) -> tuple[float, np.ndarray, np.ndarray | None]:
        """Return the one observable's value and gradient and, if `approx` is given, the metric."""
        rows, gates = point[None], self._live
        requests = [] if approx is None else self._metric(approx).requests(point)
        table, *moments = self._run.jobs.estimate(
            [Request(self._experiment, self._shifted(rows, gates)), *requests]
        )
        values, pullback = self._differences(rows, gates, table)
        metric = None if approx is None else self._metric(approx).assemble(point, moments)
        return values[0, 0], pullback(np.ones((1, 1)))[0], metric

    def cost(
        self, rows: int, columns: Sequence[int] = (), approx: Approximation | None = None
    ) -> Cost:
        """Return the cost of one call: values, derivatives by `columns`, and a metric."""
        shifts = 2 * len(self._gates.depending_on(columns, self._live))
        layers = [] if approx is None else self._metric(approx).experiments
        sizes = [(self._experiment, rows * (1 + shifts)), *((layer, 1) for layer in layers)]
        return self._run.jobs.cost(sizes)

    def _metric(self, approx: Approximation) -> MeasuredMetric:
        if approx not in self._metrics:
            self._metrics[approx] = MeasuredMetric(self._gates, self._run, approx, self._placed)
        return self._metrics[approx]

    def _shifted(self, rows: np.ndarray, gates: list[int]) -> np.ndarray:
        """For each row its own angles, then each gate's shifted up, then each shifted down."""
        angles = self._gates.angles.evaluate(rows)
        count = len(gates)
        require_memory(3 * angles.nbytes * (1 + 2 * count), "Parameter shift")
        shifted = np.repeat(angles[:, None], 1 + 2 * count, axis=1)
        shifted[:, 1 + np.arange(count), gates] += np.pi / 2
        shifted[:, 1 + count + np.arange(count), gates] -= np.pi / 2
        return shifted.reshape(len(rows) * (1 + 2 * count), angles.shape[1])

    def _differences(
        self, rows: np.ndarray, gates: list[int], table: np.ndarray
    ) -> tuple[np.ndarray, Pullback]:
        count = len(gates)
        table = table.reshape(len(rows), 1 + 2 * count, -1)
        slopes = (table[:, 1 : 1 + count] - table[:, 1 + count :]) / 2

        def pullback(cotangent: np.ndarray) -> np.ndarray:
            by_angle = np.zeros((len(rows), self._gates.count))
            by_angle[:, gates] = np.einsum("bgk,bk->bg", slopes, cotangent)
            return self._gates.angles.pull_back(rows, by_angle)

        return table[:, 0].copy(), pullback


Evaluator = EngineEvaluator | ShiftEvaluator


def make_evaluator(program: Program, observables: Sequence[SparsePauliOp], run: Run) -> Evaluator:
    """Return the evaluator for the run's device. Observables are on the circuit's wires."""
    if run.device.exact:
        return EngineEvaluator(program, observables)
    return ShiftEvaluator(program, observables, run)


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
