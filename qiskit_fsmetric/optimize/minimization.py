"""Minimising an expectation value: VQE and QAOA."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2

from .._util.progress import progress
from .._util.threads import short_steps
from ..errors import BudgetError, InputError
from ..execution import DEFAULT_SHOTS, Evaluator, Run, SavedStep, ShiftEvaluator, make_evaluator
from ..typing import BackendLike, FilePath, ObservableLayout, ObservableLike, StartName, ValuesLike
from .budgeted import BudgetedRun
from .choice import make_optimizer
from .fixed_steps import descend, state_cost
from .optimizers import NaturalGradient
from .plan import Plan
from .result import MinimizeResult, bound_circuits
from .starts import named_start
from .task import Task, open_run, read_task
from .trace import Callback, Trace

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
    tailor: bool = True,
    copies: int | None = None,
    allow_uncalibrated: bool = False,
    seed: int | None = None,
    observable_layout: ObservableLayout | None = None,
) -> MinimizeResult:
    """Minimise ⟨observable⟩ over the circuit's parameters.

    Args:
        circuit: Logical, or transpiled if it is to stay on its qubits.
        observable: On the circuit's logical qubits, or on the wires of a transpiled circuit.
        initial_point: Values, shape (P,), or "small" (near zero, which keeps a reference state),
            "pretrained" (the minimum on the noiseless simulator), "sculpted", "uniform" or "zeros".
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
        shots: For each circuit. The default is the estimator's own, or as planned.
        checkpoint: A directory, from which the same call resumes. On hardware the default is
            one under `fsmetric-runs`.
        budget: QPU seconds for the whole run, across restarts. On hardware the default is 600.
            Given without `steps`, it is all spent, by a plan that chooses whatever is not set.
        confirm: Gets that Plan before anything is bought, and returns whether to go ahead.
        tailor: On a noisy backend, rewrite a logical circuit for this observable, as `tailor` does.
        copies: How many of the circuit run side by side on the chip. The default is as many as
            help, on IBM's devices and fake backends.
        allow_uncalibrated: Run even if gates lie on couplers whose reported error is 1.
        seed: Of the start, SPSA, the layout and simulated shots. The default is drawn and recorded.
        observable_layout: "logical" or "physical", where the observable's width does not tell.

    Returns:
        The parameters `x`, shape (P,); the value `fun` there, with its `stderr`; the billed
        `seconds`; and the bound `circuit` with its `observable`. See MinimizeResult.

    Raises:
        InputError: An argument is not valid, gates would run on uncalibrated couplers, or the
            same run is unfinished on another backend.
        BudgetError: The run, or its next step, would pass the budget, or its plan was declined.
        JobError: A job failed or could not be fetched. Repeat the call to resume.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> result = minimize(real_amplitudes(2, reps=1), "XX", optimizer="nft", steps=8, seed=0)
        >>> round(result.fun, 6)
        -1.0
    """
    task = read_task(
        circuit, observable, initial_point, optimizer, steps, options, observable_layout
    )
    if not all(each is None or callable(each) for each in (callback, confirm)):
        raise InputError("callback and confirm must be functions.")
    with open_run(
        task,
        estimator=estimator,
        backend=backend,
        shots=shots,
        checkpoint=checkpoint,
        budget=budget,
        seed=seed,
        tailor=tailor,
        copies=copies,
        allow_uncalibrated=allow_uncalibrated,
    ) as run:
        evaluator = make_evaluator(task.program, [task.observable], run)
        result = carry_out(
            task, run, evaluator, shots, callback, confirm, has_budget=budget is not None
        )
    result.update(bound_circuits(task, run, evaluator, result.x))
    return result


def carry_out(
    task: Task,
    run: Run,
    evaluator: Evaluator,
    shots: int | None,
    callback: Callback | None = None,
    confirm: Callable[[Plan], object] | None = None,
    *,
    has_budget: bool = True,
) -> MinimizeResult:
    """Minimise on this evaluator. `has_budget` says that the run's is not merely the default."""
    # Runs of release 0.1.0 took 200 steps whatever their budget, and their records hold those.
    plans = task.steps is None and has_budget and not run.began_in_format_1
    if plans and isinstance(evaluator, ShiftEvaluator) and math.isfinite(run.jobs.budget):
        saved = run.restore(up_to=sys.maxsize) or _first_step(task, run)
        course = BudgetedRun(task, run, evaluator, _fixed_shots(shots, run), saved)
        plan = course.plan
        side_by_side = f", on {evaluator.copies} copies" * (evaluator.copies > 1)
        run.plan(plan.cost, f"This run ({plan}{side_by_side})")
        if confirm is not None and not confirm(plan):
            raise BudgetError("The plan was not confirmed, and nothing was bought.", plan.cost)
        with progress("Minimising", max(plan.steps - saved.step, 0)) as advance:
            trace = Trace(saved.arrays, callback, advance)
            ending = course.follow(trace)
    else:
        if confirm is not None:
            raise InputError(
                "This run has no plan to confirm. A plan needs a budget, a device and no steps, "
                "and runs begun by release 0.1.0 have none."
            )
        plan, steps = None, DEFAULT_STEPS if task.steps is None else task.steps
        problem = task.program, task.observable
        method = make_optimizer(task.optimizer, task.options, *problem, evaluator, run)
        state_cost(method, evaluator, len(task.program.parameters), steps, run)
        saved = _restored(run, steps) or _first_step(task, run)
        solves = run.device.exact and isinstance(method, NaturalGradient)
        threads = short_steps() if solves else contextlib.nullcontext()
        with threads, progress("Minimising", steps - saved.step) as advance:
            trace = Trace(saved.arrays, callback, advance)
            ending = descend(method, evaluator, task.observable, trace, saved, steps, run)
    return MinimizeResult(
        **ending._asdict(),
        history=np.array(trace.history),
        nit=len(trace.history) - 1,
        seconds=0.0 if run.device.exact else run.jobs.spent,
        plan=plan,
        initial_point=saved.arrays["start"],
        seed=run.seed,
        checkpoint=run.directory,
    )


def _first_step(task: Task, run: Run) -> SavedStep:
    start = task.start
    if isinstance(start, str):
        start = named_start(start, task.program, task.observable, run.seed)
    return SavedStep(0, {}, {"start": start, "point": start, "history": np.empty(0)})


def _fixed_shots(shots: int | None, run: Run) -> int | None:
    """The shots that the user has set, here or on the estimator, or that no job can change."""
    device = run.device
    is_free = shots is None and device.shots == DEFAULT_SHOTS and device.takes_shots
    return None if is_free else device.shots


def _restored(run: Run, steps: int) -> SavedStep | None:
    saved = run.restore(up_to=steps)
    if saved is not None and "plan" in saved.header:
        raise InputError(
            f"{run.directory} holds a run that was planned for its budget. To resume it, pass "
            f"budget={saved.header['plan']['budget']:g} and no steps; or give another checkpoint=."
        )
    return saved
