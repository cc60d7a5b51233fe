"""`forecast`: what `minimize` will give on a device, from a rehearsal that spends nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from ..._ir import as_paulis
from ..._util.checks import check_count, check_number
from ..._util.limits import work_limit
from ..._util.progress import progress
from ..._util.seeds import resolve_seed
from ...cost import DEFAULT_BUDGET_SECONDS
from ...errors import BudgetError, InputError, LimitError
from ...measures import gradient_variance
from ...typing import ObservableLayout, ObservableLike, StartName, ValuesLike
from ..task import Task, read_task
from .advice import remedies
from .diagnosis import losses, seconds_to_target
from .ensemble import Ensemble
from .noiseless import Noiseless
from .rehearser import CALL_WORK, Order, Rehearser
from .result import Forecast
from .verdict import outcome, verdict

_PLATEAU_SHOTS = 1e6


def forecast(
    circuit: QuantumCircuit,
    observable: ObservableLike,
    backend: BackendV2 | Target,
    *,
    budget: float = DEFAULT_BUDGET_SECONDS,
    target: float | None = None,
    seed: int | None = None,
    advise: bool = True,
    initial_point: StartName | ValuesLike | None = "small",
    optimizer: str = "adam",
    steps: int | None = None,
    options: Mapping[str, object] | None = None,
    shots: int | None = None,
    copies: int | None = None,
    tailor: bool = True,
    allow_uncalibrated: bool = False,
    observable_layout: ObservableLayout | None = None,
) -> Forecast:
    """Say what `minimize` will give on a device within a budget, and how to get more.

    The run is rehearsed several times under the device's noise model. No job is sent.

    Args:
        circuit: Logical, or transpiled if it is to stay on its qubits.
        observable: What is to be minimised.
        backend: A real or fake backend, or a Target. Only its calibration is read.
        budget: QPU seconds.
        target: A noiseless value that would be good enough.
        seed: Fixes the result. One is drawn and recorded if none is given.
        advise: False tries no remedies, which saves about a third of the time.
        initial_point, optimizer, steps, options, shots, copies, tailor, allow_uncalibrated,
            observable_layout: As for `minimize`.

    Returns:
        The figures with their ranges, a verdict and advice. A circuit that cannot be simulated
        has the outcome "unknown", and the reason as its verdict.

    Raises:
        InputError: An argument is not valid, or `minimize` would refuse the circuit.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> from qiskit_ibm_runtime.fake_provider import FakeManilaV2
        >>> result = forecast(real_amplitudes(2, reps=1), "XX", FakeManilaV2(), budget=60, seed=0)
        >>> result.outcome, round(result.best, 3)
        ('trains', -1.0)
    """
    if not isinstance(backend, BackendV2 | Target):
        raise InputError(f"backend must be a backend or a Target, not {type(backend).__name__}.")
    task = read_task(
        circuit, observable, initial_point, optimizer, steps, options, observable_layout
    )
    budget = check_number("budget", budget, positive=True)
    shots = None if shots is None else check_count("shots", shots)
    target = None if target is None else check_number("target", target)
    order = Order(task, budget, shots, copies, tailor, allow_uncalibrated)
    name = getattr(backend, "name", None) or "the device"
    known = Forecast(name, budget, target, resolve_seed(seed))
    noiseless = Noiseless(task.program, as_paulis(task.observable))
    if not noiseless.size:
        raise InputError("The observable is a constant, so there is nothing to minimise.")
    with progress("Forecasting"):
        try:
            rehearser = Rehearser(order, backend, noiseless, known.seed)
            known = _without_device(known, rehearser)
            return _rehearsed(known, Ensemble(rehearser, order), advise)
        except BudgetError as error:
            return replace(known, outcome="fails", limit="shots", verdict=f"It cannot run. {error}")
        except LimitError as error:
            return _plateau(known, task) or replace(known, verdict=f"Unknown. {error}")


def _without_device(known: Forecast, rehearser: Rehearser) -> Forecast:
    noiseless = rehearser.noiseless
    with work_limit(CALL_WORK):
        point = rehearser.start(rehearser.order.task.start, 0)
        start = float(noiseless.values(point[None])[0][0])
        noiseless.descend(point)
        if noiseless.is_quick:
            noiseless.values(rehearser.start("pretrained", 0)[None])
        elif not np.array_equal(small := rehearser.start("small", 0), point):
            noiseless.descend(small)  # The user's start may lie on a plateau.
    best, point = noiseless.best, noiseless.best_point
    return replace(known, start=start, best=best, best_point=point, ground=noiseless.ground())


def _rehearsed(known: Forecast, ensemble: Ensemble, advise: bool) -> Forecast:
    rehearser, task = ensemble.rehearser, ensemble.order.task
    noiseless, curve = rehearser.noiseless, ensemble.curve()
    with work_limit(CALL_WORK):
        starts = np.array([run.points[0] for run in ensemble.runs])
        start = baseline = float(np.median(noiseless.values(starts)[0]))
        if isinstance(task.start, str) and task.start in ("small", "pretrained"):
            # Training must beat the reference state, such as Hartree-Fock, that these begin near.
            at_zero = float(noiseless.values(np.zeros_like(starts[:1]))[0][0])
            baseline = min(at_zero, start) if task.start == "small" else at_zero
    mitigated = ensemble.mitigations()
    advice = remedies(ensemble, mitigated) if advise else ()
    lost = losses(ensemble, start, known.ground)
    seconds, largest = None, known.budget
    if known.target is not None:
        seconds, largest = seconds_to_target(ensemble, known.target)
    limit = max(lost, key=lost.__getitem__)
    figures = replace(
        known,
        start=start,
        best=noiseless.best,
        best_point=noiseless.best_point,
        reached=ensemble.reached,
        reached_range=ensemble.reached_range(),
        measured=ensemble.measured,
        measured_range=ensemble.measured_range(),
        mitigated=mitigated,
        seconds_to_target=seconds,
        losses=lost,
        limit=limit if lost[limit] > 1e-9 * noiseless.size else None,
        advice=advice,
        plan=ensemble.typical.plan,
        copies=rehearser.tariff.evaluator.copies,
        runs=len(ensemble.runs),
        damping=rehearser.damping,
        curve=curve,
    )
    figures = replace(figures, outcome=outcome(figures, baseline))
    return replace(figures, verdict=verdict(figures, baseline, largest))


def _plateau(known: Forecast, task: Task) -> Forecast | None:
    """At uniform angles the size of the gradient is known even where no value is."""
    if not (isinstance(task.start, str) and task.start == "uniform"):
        return None
    try:
        with work_limit(CALL_WORK):
            variance = gradient_variance(
                task.program, task.observable, observable_layout="physical", seed=known.seed
            )
    except LimitError:
        return None
    if (variance.shots or 0) <= _PLATEAU_SHOTS:
        return None
    text = (
        "It does not train. The limit is a plateau: at uniform angles, one derivative takes "
        f"{'at least' if variance.shots_is_bound else 'about'} {variance.shots:.0e} shots to see. "
        "The values themselves are out of this computer's reach."
    )
    return replace(known, outcome="fails", limit="plateau", verdict=text)
