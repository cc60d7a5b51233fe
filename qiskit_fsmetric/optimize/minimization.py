"""Minimising an expectation value: VQE and QAOA."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import BaseEstimatorV2
from scipy.optimize import OptimizeResult

from .._io.container import nest, unnest
from .._ir import as_program, single_point, wire_operator
from .._util.checks import check_choice, check_count
from .._util.progress import progress
from .._util.threads import short_steps
from ..errors import InputError
from ..execution import Evaluator, Run, SavedStep, make_evaluator
from ..typing import BackendLike, FilePath, ObservableLayout, ObservableLike, StartName, ValuesLike
from .choice import Stepper, make_optimizer, optimizer_name, term_weights
from .optimizers import NaturalGradient
from .scipy_methods import ScipyMethod
from .starts import STARTS, named_start

Callback = Callable[[OptimizeResult], object]


def minimize(
    circuit: QuantumCircuit,
    observable: ObservableLike,
    *,
    initial_point: StartName | ValuesLike | None = "small",
    optimizer: str = "adam",
    steps: int = 200,
    options: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    estimator: BaseEstimatorV2 | None = None,
    backend: BackendLike | None = None,
    shots: int | None = None,
    checkpoint: FilePath | None = None,
    budget: float | None = None,
    allow_uncalibrated: bool = False,
    seed: int | None = None,
    observable_layout: ObservableLayout | None = None,
) -> OptimizeResult:
    """Minimise ⟨observable⟩ over the circuit's parameters.

    Args:
        circuit: Logical, or transpiled if it is to stay on its qubits.
        observable: On the circuit's logical qubits, or on the wires of a transpiled circuit.
        initial_point: Values, shape (P,), or "small" (near zero, which keeps a reference state),
            "sculpted", "uniform" or "zeros".
        optimizer: "adam", "natural-gradient", "spsa", "nft" or a method of
            `scipy.optimize.minimize`.
        steps: How many to take. A step of "nft" moves one parameter.
        options: The optimiser's: `learning_rate`; `regularization` and `approx` for natural
            gradient; `perturbation` for SPSA; or SciPy's own.
        callback: Gets a result with `x`, `fun` and `nit` after each step. It may raise
            StopIteration to end the run there.
        estimator: Any EstimatorV2. The default is exact, or samples on `backend`.
        backend: A backend, Session or Batch. The circuit is transpiled for it once, with the
            trainable layout for this observable.
        shots: For each circuit. The default is the estimator's own.
        checkpoint: A directory, from which the same call resumes. On hardware the default is
            one under `fsmetric-runs`.
        budget: QPU seconds for the whole run, across restarts. On hardware the default is 600.
        allow_uncalibrated: Run even if gates lie on couplers whose reported error is 1.
        seed: Of the start, SPSA, the layout and simulated shots. The default is drawn and recorded.
        observable_layout: "logical" or "physical", where the observable's width does not tell.

    Returns:
        `x`, in `circuit.parameters` order; `fun`, the value at `x`; `history`, the value at the
        start and after each of the `nit` steps; `initial_point`, `seed` and `checkpoint`. `x` is
        the last point, unless that is worse than the start by more than shot noise: then it is
        the start, and `success` is False.

    Raises:
        InputError: An argument is not valid, gates would run on uncalibrated couplers, or the
            same run is unfinished on another backend.
        BudgetError: The run, or its next step, would pass the budget.
        JobError: A job failed or could not be fetched. Repeat the call to resume.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> result = minimize(real_amplitudes(2, reps=1), "XX", optimizer="nft", steps=8, seed=0)
        >>> round(result.fun, 6)
        -1.0
    """
    program = as_program(circuit)
    if observable is None or not program.parameters:
        raise InputError("minimize needs an observable, and a circuit with parameters.")
    observable = wire_operator(program, observable, observable_layout)
    steps = check_count("steps", steps, minimum=0)
    name = optimizer_name(optimizer)
    if not isinstance(options, Mapping | None) or not (callback is None or callable(callback)):
        raise InputError("options must be a dict, and callback a function.")
    options = dict(options or {})
    start = _check_start(program.parameters, initial_point)
    identity = {
        "circuit": program.circuit,
        "observable": observable,
        "initial_point": start,
        "optimizer": name,
        "options": options,
    }
    where = {"estimator": estimator, "backend": backend, "shots": shots}
    with Run(
        "minimize",
        identity,
        **where,
        checkpoint=checkpoint,
        budget=budget,
        seed=seed,
        allow_uncalibrated=allow_uncalibrated,
    ) as run:
        evaluator = make_evaluator(program, [observable], run)
        count = len(program.parameters)
        method = make_optimizer(name, options, program, observable, evaluator, run)
        if isinstance(method, ScipyMethod):
            run.plan(method.cost(count, steps), "This run, at one evaluation a step,")
        else:
            run.plan(method.cost(count) * steps + evaluator.cost(1))
        saved = run.restore(up_to=steps)
        if saved is None:
            if isinstance(start, str):
                start = named_start(start, program, observable, run.seed)
            saved = SavedStep(0, {}, {"start": start, "point": start, "history": np.empty(0)})
            run.save(*saved)
        arrays = saved.arrays
        solves = run.device.exact and isinstance(method, NaturalGradient)
        threads = short_steps() if solves else contextlib.nullcontext()
        with threads, progress("Minimising", steps - saved.step) as advance:
            trace = _Trace(arrays, callback, advance)
            outcome = _descend(method, evaluator, trace, arrays, steps, run)
    x, fun = trace.point, trace.history[-1]
    # The standard error of a difference of two values, if each term has its greatest variance.
    noise = np.linalg.norm(term_weights(observable)) * np.sqrt(2 / run.device.shots)
    if fun > trace.history[0] + noise * (not run.device.exact) and not trace.stopped:
        x, fun = arrays["start"].copy(), trace.history[0]
        outcome = {"success": False, "message": "The run ended above its start, so x is the start."}
    return OptimizeResult(
        x=x,
        fun=fun,
        history=np.array(trace.history),
        nit=len(trace.history) - 1,
        **outcome,
        initial_point=arrays["start"],
        seed=run.seed,
        checkpoint=run.directory,
    )


class _Trace:
    """The values so far and the point of the last, passed on to the user's callback."""

    def __init__(
        self,
        arrays: Mapping[str, np.ndarray],
        callback: Callback | None,
        advance: Callable[[], None],
    ) -> None:
        self.point = arrays["point"]
        self.history: list[float] = arrays["history"].tolist()
        self.stopped = False
        self._callback = callback
        self._advance = advance

    def add(self, point: np.ndarray, value: float) -> None:
        self.point = point.copy()
        self.history.append(float(value))
        if step := len(self.history) - 1:
            self._advance()
            if self._callback is not None:
                try:
                    self._callback(OptimizeResult(x=point.copy(), fun=float(value), nit=step))
                except StopIteration:
                    self.stopped = True
                    raise


def _descend(
    method: Stepper | ScipyMethod,
    evaluator: Evaluator,
    trace: _Trace,
    arrays: Mapping[str, np.ndarray],
    steps: int,
    run: Run,
) -> dict[str, object]:
    point, state = arrays["point"], unnest("optimizer", arrays)
    outcome = {"success": True, "message": f"Took all {steps} steps."}
    try:
        if isinstance(method, ScipyMethod) and steps:
            result = method.minimize(point, steps, trace.add)
            outcome = {"success": bool(result.success), "message": str(result.message)}
            if not trace.stopped and not np.array_equal(result.x, trace.point):
                trace.add(result.x, method.value(result.x))
        else:
            for number in range(len(trace.history), steps):
                assert not isinstance(method, ScipyMethod)
                value, following = method.step(point, state, number)
                trace.add(point, value)
                point = following
                if run.directory is not None:
                    progressed = {"point": point, "history": np.array(trace.history)}
                    run.save(number + 1, {}, {**arrays, **progressed, **nest("optimizer", state)})
            trace.add(point, evaluator.values(point[None])[0, 0])
    except StopIteration:
        if not trace.stopped:
            raise
    return (
        {"success": False, "message": "The callback stopped the run."} if trace.stopped else outcome
    )


def _check_start(
    parameters: Sequence[Parameter], initial_point: str | ValuesLike | None
) -> str | np.ndarray:
    if initial_point is None or isinstance(initial_point, str):
        return check_choice("initial_point", initial_point or "small", STARTS)
    return single_point(parameters, initial_point)
