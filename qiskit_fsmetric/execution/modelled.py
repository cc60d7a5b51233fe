"""A run that buys nothing: it is planned and billed as a real one, and answered by a Landscape."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
from qiskit.providers import BackendV2, Options
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import Target

from .._billing import repetition_delay
from .._ir import lower
from ..cost import Cost
from ..errors import LimitError, WorkLimitError
from ..typing import Approximation
from .compiled import distinct_terms
from .evaluators import ShiftEvaluator
from .jobs import Jobs
from .landscape import DeviceForm, Landscape
from .run import Run
from .shift_plan import Pullback, ShiftPlan


class StandIn(GenericBackendV2):
    """A fake backend with another's calibration. It holds no service, and runs nothing."""

    def __init__(self, backend: BackendV2 | Target) -> None:
        BackendV2.__init__(self, name=getattr(backend, "name", None) or "the device")
        self._calibration = getattr(backend, "target", backend)
        self.default_rep_delay = repetition_delay(backend)

    @property
    def target(self) -> Target:
        return self._calibration

    @classmethod
    def _default_options(cls) -> Options:
        return Options()

    def run(self, *circuits: object, **options: object) -> NoReturn:
        raise NotImplementedError("A stand-in runs nothing.")


class Tariff:
    """What the calls of a placed evaluator cost, and how much shot noise they leave.

    Attributes:
        form: The best copy of the circuit.
    """

    def __init__(self, evaluator: ShiftEvaluator) -> None:
        self.evaluator, self._copies = evaluator, evaluator._experiment.copies
        self._costs: dict[object, Cost] = {}
        self._noise: dict[object, tuple[ShiftPlan, np.ndarray]] = {}
        circuit, sent, _ = evaluator._experiment.placement
        terms, self._sent = distinct_terms(sent)
        whole = evaluator.planner.readouts.of(evaluator.planner.plan(()).sums[:1])
        coefficients = whole.matrix @ self._sent[list(whole.batches[0].observables)]
        gates = evaluator._gates
        position = {angle.name: gate for gate, angle in enumerate(gates.circuit.parameters)}
        columns = [position[angle.name] for angle in circuit.parameters]
        self.form = DeviceForm(
            lower(circuit), gates.angles, columns, terms, coefficients.toarray()[0]
        )

    def cost(self, view: ShiftEvaluator, rows: int, columns: Sequence[int]) -> Cost:
        key = view, rows, tuple(columns)
        if key not in self._costs:
            self._costs[key] = view.cost(rows, columns)
        return self._costs[key]

    def noise(
        self, view: ShiftEvaluator, rows: int, columns: Sequence[int]
    ) -> tuple[ShiftPlan, np.ndarray]:
        """Return a call's plan, and the (terms, sums) map from a shot's variances to its own."""
        key = view, rows, tuple(columns)
        if key not in self._noise:
            plan, readout, _, shots = view._purchase(rows, columns)
            shots = view._run.device.overhead(shots).shots * view.copies
            pieces = [(k, batch.repeats) for batch in readout.batches for k in batch.observables]
            sent, repeats = np.array(pieces).T
            by_piece = self._sent[sent].power(2).multiply(1 / (shots * repeats[:, None]))
            self._noise[key] = plan, (readout.matrix.power(2) @ by_piece).T.toarray()
        return self._noise[key]

    def accurate_copies(self, shots: int) -> int:
        """Return the copies that a final estimate uses."""
        return self._copies.most_accurate(self.evaluator._observables, shots)

    def noise_scale(self, copies: int) -> float:
        """Return the mean loss of the first so many copies, over that of the best."""
        losses = self._copies.losses
        return float(np.mean(losses[:copies]) / losses[0]) if losses[0] > 0 else 1.0


class _Bills(Jobs):
    """Keeps a budget in silence."""

    def announce(self, cost: Cost, subject: str) -> None:
        if cost.seconds > self.budget:
            super().announce(cost, subject)

    def charge(self, cost: Cost) -> None:
        self._time_limits([cost])
        self._ledger.add_unrecorded(cost.seconds)


class ModelledEvaluator(ShiftEvaluator):
    """Answers with a landscape's values and adjoint gradients, plus normal shot noise.

    Args:
        run: Placed the tariff's evaluator.
        allowance: The operations that the landscape may take, or else WorkLimitError is raised.

    Attributes:
        run: A new one, with this seed and budget, for the optimiser.
    """

    def __init__(
        self,
        run: Run,
        tariff: Tariff,
        landscape: Landscape,
        *,
        budget: float,
        seed: int,
        allowance: float = math.inf,
    ) -> None:
        self._tariff, self._landscape, self._real = tariff, landscape, tariff.evaluator
        self._rng, self._deadline = np.random.default_rng([seed, 1]), landscape.spent + allowance
        self._bills = _Bills(run.device, None, budget, seed)
        self.run = copy.copy(run)
        self.run.seed, self.run.jobs = seed, self._bills
        self.copies, self.effective_shots = self._real.copies, self._real.effective_shots

    def at(self, shots: int, *, by_weight: bool = False) -> ModelledEvaluator:
        view = copy.copy(self)
        view._real = self._real.at(shots, by_weight=by_weight)
        return view

    def cost(
        self, rows: int, columns: Sequence[int] = (), approx: Approximation | None = None
    ) -> Cost:
        if approx is not None:
            raise LimitError("The shot noise of a measured metric is not modelled.")
        return self._tariff.cost(self._real, rows, columns)

    def measure(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        copies = self._tariff.accurate_copies(self._real._shots or self.run.device.shots)
        values, variances, _ = self._read(rows, ())
        errors = np.sqrt(variances * self.copies / copies)
        return values + errors * self._rng.standard_normal(errors.shape), errors

    def linearize(self, rows: np.ndarray, columns: Sequence[int]) -> tuple[np.ndarray, Pullback]:
        values, variances, gradients = self._read(rows, columns)
        drawn = values + np.sqrt(variances) * self._rng.standard_normal(values.shape)
        return drawn, lambda cotangent: gradients * cotangent

    def descent(
        self, point: np.ndarray, approx: Approximation | None
    ) -> tuple[float, np.ndarray, None]:
        values, pullback = self.linearize(point[None], range(len(point)))
        return values[0, 0], pullback(np.ones((1, 1)))[0], None

    def _read(
        self, rows: np.ndarray, columns: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pay, and return the mean values with their variances, and gradients with their noise."""
        landscape = self._landscape
        if landscape.spent > self._deadline:
            raise WorkLimitError("A rehearsal would take too long.")
        self._bills.charge(self.cost(len(rows), columns))
        plan, spread = self._tariff.noise(self._real, len(rows), columns)
        values, _, means, gradients = landscape.read(rows, gradient=bool(len(columns)))
        if len(columns):
            # A shift leaves some terms as they were, and makes the others' outcomes random.
            shifted = np.where(landscape.varies, landscape.squares - means**2 / 2, 0) @ spread
            draws = self._rng.standard_normal((len(rows), plan.circuits, len(plan.sums)))
            _, noise = plan.assemble(rows, np.sqrt(shifted)[:, None] * draws)
            gradients = gradients + noise(np.ones((len(rows), 1)))
        variances = (landscape.squares - means**2).clip(0) @ spread[:, :1]
        return values[:, None], variances, gradients
