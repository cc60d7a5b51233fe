"""Conditioning a circuit that has no data."""

import math
from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from scipy.optimize import Bounds

from .._ir import Program, as_program, single_point, wire_observable
from .._sim import Expectations, FubiniStudyMetric, simulator
from .._util.checks import check_count, check_number
from .._util.progress import progress
from .._util.seeds import resolve_seed
from .._util.threads import short_steps
from ..errors import InputError
from ..measures import Sampler
from ..typing import ObservableLayout, ObservableLike, ValuesLike
from .descent import Descent, Term
from .geometry import Geometry, describe, require_derivatives

# The metric is often singular at a given point such as zero, where the loss has no gradient.
NUDGE = 0.3
STEPS = 300
DIFFERENCE_STEP = 1e-5
# A smaller gradient is rounding error.
SILENT = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Sculpted:
    """A well-conditioned point.

    Attributes:
        values: In `circuit.parameters` order.
        before: The exact log κ at the initial point, or at the uniform random start.
        after: The exact log κ at `values`.
        rank: The generic rank, at which both are taken.
        seed: The seed, which repeats the result.
    """

    values: np.ndarray
    before: float
    after: float
    rank: int
    seed: int

    def __repr__(self) -> str:
        return (
            f"Sculpted {len(self.values)} parameters at rank {self.rank}: log κ "
            f"{describe(self.before)} → {describe(self.after)} (seed {self.seed})"
        )


def sculpt(
    circuit: QuantumCircuit,
    *,
    initial_point: ValuesLike | None = None,
    radius: float = 0.5,
    observable: ObservableLike | None = None,
    observable_layout: ObservableLayout | None = None,
    signal_weight: float = 1.0,
    steps: int = STEPS,
    seed: int | None = None,
) -> Sculpted:
    """Find parameter values at which the exact metric is well conditioned.

    Args:
        circuit: A logical or transpiled circuit. All its parameters are trainable.
        initial_point: Values to stay near. The default is a free search from a random start.
        radius: The furthest that any parameter moves from `initial_point`.
        observable: Also seek a large gradient of it: adds −signal_weight·ln |∇⟨O⟩|² to the loss.
        observable_layout: "logical" or "physical", where the observable's width does not tell.
        signal_weight: The weight of the observable's term.
        steps: About how often the metric and its derivative are evaluated.
        seed: Of the random start. By default one is drawn and recorded.

    Returns:
        The values, (circuit.num_parameters,), and log κ before and after.

    Raises:
        InputError: For values or an observable that do not fit the circuit.
        LimitError: Before any work, if it would take too much time or memory.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> result = fsm.sculpt(fsm.ansatz.hea_ring(3, reps=1), seed=0)
        >>> result.values.shape, result.after < result.before
        ((6,), True)
    """
    program, seed, steps = as_program(circuit), resolve_seed(seed), check_count("steps", steps)
    radius = check_number("radius", radius, positive=True)
    signal_weight = check_number("signal_weight", signal_weight)
    if not program.parameters:
        raise InputError("The circuit has no parameters to sculpt.")
    terms = []
    if observable is not None:
        operator = wire_observable(program, observable, observable_layout)
        terms.append(_signal(simulator(program).expectations([operator]), signal_weight))
    if initial_point is None:
        origin = start = Sampler(program.parameters, None, seed).rows(0, 1)[0]
        bounds = None
    else:
        origin = single_point(program.parameters, initial_point)
        start = origin + NUDGE * radius * np.random.default_rng(seed).uniform(-1, 1, len(origin))
        bounds = Bounds(origin - radius, origin + radius)
        terms.append(_tether(origin, radius))
    geometry = Geometry.of(sculpting_metric(program, steps), origin[None], seed)
    values = origin
    if geometry.rank:
        with short_steps(geometry.metric.work), progress("Sculpting", steps) as advance:
            values, _ = Descent(geometry, origin, bounds, advance, tuple(terms)).run(start, steps)
    before, after = (geometry.log_kappa(row[None]).item() for row in (origin, values))
    if after >= before and observable is None:
        values, after = origin, before
    return Sculpted(values, before, after, geometry.rank, seed)


def sculpting_metric(program: Program, steps: int = STEPS) -> FubiniStudyMetric:
    """Return the metric that `sculpt` differentiates, or refuse before any of it is computed."""
    metric = FubiniStudyMetric(program, np.arange(len(program.parameters)))
    require_derivatives(metric, steps, "Sculpting")
    return metric


def _tether(origin: np.ndarray, radius: float) -> Term:
    """Moving every parameter by the whole radius has to gain 1 in log κ."""

    def term(values: np.ndarray) -> tuple[float, np.ndarray]:
        moves = (values - origin) / radius
        return float(np.mean(moves**2)), 2 * moves / (radius * len(moves))

    return term


def _signal(expectation: Expectations, weight: float) -> Term:
    """−weight·ln |g|² for g = ∇⟨O⟩. Its gradient needs H·g, a difference of g along g."""

    def term(values: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = expectation.gradients(values[None])[0]
        norm = max(float(np.linalg.norm(gradient)), SILENT)
        if norm == SILENT:
            return -2 * weight * math.log(norm), np.zeros_like(values)
        step = DIFFERENCE_STEP * gradient / norm
        ahead, behind = expectation.gradients(np.array([values + step, values - step]))
        return -2 * weight * math.log(norm), -weight * (ahead - behind) / (DIFFERENCE_STEP * norm)

    return term
