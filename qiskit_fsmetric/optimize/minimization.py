"""Minimising an expectation value: VQE and QAOA."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import BaseEstimatorV2
from scipy.optimize import OptimizeResult

from .._io.container import nest, unnest
from .._ir import Operator, Program, as_program, single_point, wire_operator
from .._util.checks import check_choice, check_count
from .._util.progress import progress
from .._util.threads import short_steps
from ..errors import BudgetError, InputError
from ..execution import DEFAULT_SHOTS, Evaluator, Run, SavedStep, ShiftEvaluator, make_evaluator
from ..typing import BackendLike, FilePath, ObservableLayout, ObservableLike, StartName, ValuesLike
from .budgeted import BudgetedRun
from .choice import Stepper, greatest_stderr, make_optimizer, optimizer_name
from .optimizers import NaturalGradient
from .plan import Plan
from .scipy_methods import ScipyMethod
from .starts import STARTS, named_start
from .trace import ABOVE_START, STOPPED, Callback, Ending, Trace

DEFAULT_STEPS = 200


def minimize(
    circuit: QuantumCircuit,
    observable: ObservableLike,
    *,
    initial_point: StartName | ValuesLike | None = "small",
    optimizer: str = "adam",
    steps: int | None = None,
    options: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    estimator: BaseEstimatorV2 | None = None,
    backend: BackendLike | None = None,
    shots: int | None = None,
    checkpoint: FilePath | None = None,
    budget: float | None = None,
    confirm: Callable[[Plan], object] | None = None,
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
        steps: How many to take: by default 200, or as planned. A step of "nft" moves one parameter.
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
            Given without `steps`, it is all spent, by a plan that chooses whatever is not set.
        confirm: Gets that Plan before anything is bought, and returns whether to go ahead.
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
    steps = None if steps is None else check_count("steps", steps, minimum=0)
    name = optimizer_name(optimizer)
    functions = all(each is None or callable(each) for each in (callback, confirm))
    if not (isinstance(options, Mapping | None) and functions):
        raise InputError("options must be a dict, and callback and confirm functions.")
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
        problem, choice = (program, observable), (name, options)
        # Runs of release 0.1.0 took 200 steps whatever their budget, and their records hold those.
        plans = steps is None and budget not in (None, math.inf) and not run.began_in_format_1
        if plans and isinstance(evaluator, ShiftEvaluator):
            saved = run.restore(up_to=sys.maxsize) or _first_step(start, *problem, run)
            course = BudgetedRun(run, evaluator, problem, choice, _fixed_shots(shots, run), saved)
            plan = course.plan
            run.plan(plan.cost, f"This run ({plan})")
            if confirm is not None and not confirm(plan):
                raise BudgetError("The plan was not confirmed, and nothing was bought.", plan.cost)
            with progress("Minimising", max(plan.steps - saved.step, 0)) as advance:
                trace = Trace(saved.arrays, callback, advance)
                ending = course.follow(trace)
        else:
            plan, steps = None, DEFAULT_STEPS if steps is None else steps
            method = make_optimizer(*choice, *problem, evaluator, run)
            _state_cost(method, evaluator, len(program.parameters), steps, run)
            saved = _restored(run, steps) or _first_step(start, *problem, run)
            solves = run.device.exact and isinstance(method, NaturalGradient)
            threads = short_steps() if solves else contextlib.nullcontext()
            with threads, progress("Minimising", steps - saved.step) as advance:
                trace = Trace(saved.arrays, callback, advance)
                ending = _descend(method, evaluator, observable, trace, saved, steps, run)
        seconds = run.jobs.spent
    return OptimizeResult(
        **ending._asdict(),
        history=np.array(trace.history),
        nit=len(trace.history) - 1,
        seconds=seconds,
        plan=plan,
        initial_point=saved.arrays["start"],
        seed=run.seed,
        checkpoint=run.directory,
    )


def _first_step(
    start: str | np.ndarray, program: Program, observable: Operator, run: Run
) -> SavedStep:
    if isinstance(start, str):
        start = named_start(start, program, observable, run.seed)
    return SavedStep(0, {}, {"start": start, "point": start, "history": np.empty(0)})


def _fixed_shots(shots: int | None, run: Run) -> int | None:
    """The shots that the user has set, here or on the estimator."""
    device = run.device
    return device.shots if shots is not None or device.shots != DEFAULT_SHOTS else None


def _state_cost(
    method: Stepper | ScipyMethod, evaluator: Evaluator, count: int, steps: int, run: Run
) -> None:
    if isinstance(method, ScipyMethod):
        cost = method.cost(count) * method.evaluations(count, steps)
        run.plan(cost, "This run, at one evaluation a step,")
    else:
        run.plan(method.cost(count) * steps + evaluator.cost(1))


def _restored(run: Run, steps: int) -> SavedStep | None:
    saved = run.restore(up_to=steps)
    if saved is not None and "plan" in saved.header:
        raise InputError(
            f"{run.directory} holds a run that was planned for its budget. To resume it, pass "
            f"budget={saved.header['plan']['budget']:g} and no steps; or give another checkpoint=."
        )
    return saved


def _descend(
    method: Stepper | ScipyMethod,
    evaluator: Evaluator,
    observable: Operator,
    trace: Trace,
    saved: SavedStep,
    steps: int,
    run: Run,
) -> Ending:
    run.save(*saved)
    arrays = saved.arrays
    point, state = arrays["point"], unnest("optimizer", arrays)
    outcome = True, f"Took all {steps} steps."
    stderr = noise = 0.0 if run.device.exact else greatest_stderr(observable, run.device.shots)
    try:
        if isinstance(method, ScipyMethod) and steps:
            result = method.minimize(point, steps, trace.add)
            outcome = bool(result.success), str(result.message)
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
            value, stderr = (each[0, 0] for each in evaluator.measure(point[None]))
            trace.add(point, value)
    except StopIteration:
        if not trace.stopped:
            raise
    first, last = trace.history[0], trace.history[-1]
    if trace.stopped:
        return Ending(trace.point, last, noise, False, STOPPED)
    if last > first + math.sqrt(2) * noise:
        return Ending(arrays["start"].copy(), first, noise, False, ABOVE_START)
    return Ending(trace.point, last, stderr, *outcome)


def _check_start(
    parameters: Sequence[Parameter], initial_point: str | ValuesLike | None
) -> str | np.ndarray:
    if initial_point is None or isinstance(initial_point, str):
        return check_choice("initial_point", initial_point or "small", STARTS)
    return single_point(parameters, initial_point)
