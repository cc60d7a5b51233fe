"""The variance of an observable's gradient, with or without a device's noise."""

import contextlib
import math
from dataclasses import replace
from typing import get_args

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from ..._billing import default_cost, shot_seconds
from ..._ir import (
    Operator,
    Program,
    as_paulis,
    as_program,
    parameter_columns,
    parameter_list,
    read_roles,
    wire_operator,
)
from ..._noise import NoiseSource, noise_source, uncalibrated
from ..._sim import PATHS, PROPAGATION, STATES, suitable_methods
from ..._util.checks import check_choice, check_count
from ..._util.limits import affordable, work_limit
from ...errors import LimitError
from ...typing import (
    DistributionLike,
    InputsLike,
    NoiseLike,
    ObservableLayout,
    ObservableLike,
    ParametersLike,
    VarianceMethod,
)
from ..sampling import Sampler
from .by_paths import variance_by_paths
from .by_states import variance_by_states
from .drift import lower_with_pauli_noise
from .engines import choose_engines
from .estimate import ROUGH, VarianceEstimate
from .problem import VarianceProblem
from .projector_problem import ProjectorProblem
from .result import GradientVariance, Hotspot
from .shift_rule import ShiftRule

_HOTSPOTS = 10
_SECOND_METHOD_WORK = 1e10


def gradient_variance(
    circuit: QuantumCircuit,
    observable: ObservableLike | None = None,
    *,
    observable_layout: ObservableLayout | None = None,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
    samples: int | None = None,
    noise: NoiseLike | None = None,
    method: VarianceMethod = "auto",
    seed: int | None = None,
) -> GradientVariance:
    """Measure how large an observable's gradient is, and the shots and QPU time that it takes.

    The variance is Var[∂⟨O⟩/∂θₖ], averaged over the parameters (Eq. 19-20 of arXiv:2605.25552).

    Args:
        circuit: A logical or a transpiled circuit.
        observable: A sum of Pauli strings. The default is Z on logical qubit 0.
        observable_layout: "logical" or "physical", where the observable's width does not tell.
        wrt: The trainable parameters. The default is all.
        inputs: The parameters that take data, as the opposite of `wrt`; with their data,
            `(parameters, rows)`.
        distribution: What the parameters are drawn from: "uniform" on [0, 2π), the default;
            "small"; `(low, high)`; or a mapping by Parameter.
        samples: How many parameter values, or Pauli paths (at least 2,048), to draw. By default
            as many as give a standard error of 2%, within a few seconds.
        noise: A backend, a Target or another noise model, in whose instruction set the circuit is.
        method: "statevector", "propagation", "pauli-paths" or "auto", which takes one that
            resolves the result.
        seed: Fixes the samples. One is drawn and recorded if none is given.

    Returns:
        The variance and the mean square, each with a standard error or as an upper bound.

    Raises:
        InputError: If an argument does not fit the circuit, or Pauli paths are not exact for it.
        LimitError: If the method cannot reach the circuit's width, or would take too long.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> result = gradient_variance(real_amplitudes(3, reps=0), "ZZZ", seed=0)
        >>> round(result.total, 1), round(result.shots)
        (0.4, 7)
    """
    if samples is not None:
        samples = check_count("samples", samples, minimum=3)
    wrt = None if wrt is None else parameter_list(wrt, "wrt")
    sites, model, drifts = None, None, np.zeros(0)
    dead: tuple[tuple[int, ...], ...] = ()
    if noise is None:
        program = as_program(circuit, wrt)
    else:
        # Where possible a circuit is lowered only once, together with its noise.
        plain = isinstance(circuit, QuantumCircuit) and wrt is None
        source = circuit if plain else as_program(circuit, wrt)
        model = noise_source(noise)
        program, sites, drifts = lower_with_pauli_noise(source, model)
        dead = uncalibrated(source.circuit if isinstance(source, Program) else source, model)
    wrt, distribution = read_roles(program.parameters, wrt, inputs, distribution)
    columns = parameter_columns(program.parameters, wrt)
    operator = wire_operator(program, observable, observable_layout)
    sampler = Sampler(program.parameters, distribution, seed)
    try:
        problem = VarianceProblem.of(program, as_paulis(operator), columns, sampler, sites)
        problem = replace(problem, noise=model, drifts=drifts)
    except LimitError:
        if isinstance(operator, SparsePauliOp) or sites or method in (PATHS, PROPAGATION):
            raise
        check_choice("method", method, get_args(VarianceMethod))
        problem = ProjectorProblem.of_projectors(program, operator, columns, sampler)
        method = "statevector"

    estimate = _best_estimate(problem, method, samples)

    count = max(len(columns), 1)
    total, stderr = estimate.figure(estimate.variance)
    mean_square = estimate.figure(estimate.mean_square)
    retained, retained_stderr = estimate.retained() or (None, None)
    ideal = estimate.variance.figure(0)
    shots = circuits = seconds = None
    if mean_square.value and estimate.live.any():
        rule = ShiftRule(problem, estimate.live)
        shots = rule.noise(_shot_variance(rule, estimate, retained)) / mean_square.value
        circuits = rule.circuits
        seconds = _qpu_seconds(program, model, circuits, shots * int(estimate.live.sum()))
    return GradientVariance(
        mean=total / count,
        stderr=None if stderr is None else stderr / count,
        total=total,
        total_stderr=stderr,
        upper_bound=stderr is None,
        per_parameter=estimate.variances(),
        parameters=tuple(program.parameters[column] for column in columns),
        live=int(estimate.live.sum()),
        shots=shots,
        method=estimate.method,
        samples=estimate.samples,
        seed=sampler.seed,
        observable=_describe(operator, program),
        distribution=sampler.description,
        retained=retained,
        retained_stderr=retained_stderr,
        ideal_total=ideal.value if sites and ideal.stderr is not None else None,
        hotspots=_hotspots(problem, estimate) if sites else (),
        dead=dead,
        mean_square=mean_square.value,
        mean_square_stderr=mean_square.stderr,
        circuits=circuits,
        seconds=seconds,
        unresolved_estimate=estimate.rough_total() / count if stderr is None else None,
        default_observable=observable is None,
        full_noise=estimate.full_noise,
    )


def _best_estimate(problem: VarianceProblem, method: str, samples: int | None) -> VarianceEstimate:
    """Run the method that suits the problem, and the other one too if the first falls short."""
    first, *others = suitable_methods(
        method,
        problem.program,
        problem.rotations,
        problem.sampler.is_uniform,
        trainable=problem.columns.tolist(),
        sites=problem.sites,
        terms=len(problem.operator),
        drifts=bool(problem.drifts.any()),
    )
    if not problem.possible.any():
        return replace(VarianceEstimate.zero(*problem.possible.shape), method=first)

    def run(name: VarianceMethod, propagate: bool) -> VarianceEstimate:
        if name == PATHS:
            return replace(variance_by_paths(problem, samples), method=PATHS)
        engines = choose_engines(problem, exact=name == STATES, propagate=propagate)
        return variance_by_states(problem, samples, engines)

    try:
        found = run(first, propagate=method != STATES and not others)
    except LimitError:
        if PATHS not in others:
            raise
        return run(PATHS, propagate=False)
    error = found.relative_error()
    if others and (error == math.inf or (samples is None and error > ROUGH)):
        # Where paths are exact, propagation can beat them only by the drift that they lack.
        lacks_drift = found.drift_error > ROUGH and found.mean_square.resolved(0)
        with contextlib.suppress(LimitError), work_limit(min(_SECOND_METHOD_WORK, affordable(1))):
            if (second := run(others[0], lacks_drift)).relative_error() < error:
                return second
    return found


def _shot_variance(rule: ShiftRule, estimate: VarianceEstimate, retained: float | None) -> float:
    if estimate.polarisation is None:
        ideal = rule.sampled_variance(estimate.work / 2)
    else:
        ideal = rule.uniform_variance(estimate.polarisation)
    # Noise takes the state towards the maximally mixed one, about as far as it takes the signal.
    kept = min(retained or 0.0, 1.0) if estimate.last else 1.0
    return kept * ideal + (1 - kept) * rule.mixed_variance


def _qpu_seconds(program: Program, noise: NoiseSource | None, circuits: int, shots: float) -> float:
    if not math.isfinite(1e3 * shots):
        return math.inf
    target, delay = (noise.target, noise.rep_delay) if noise else (None, None)
    seconds = shot_seconds(program.circuit, target, delay)
    return default_cost(circuits, shots / circuits, seconds).seconds


def _describe(operator: Operator, program: Program) -> str:
    """Name the observable by its logical qubits, so that every stage gives the same words."""
    if not isinstance(operator, SparsePauliOp):
        return "a projector" if len(operator) == 1 else f"a sum of {len(operator)} projectors"
    if len(operator) > 1:
        return f"a sum of {len(operator)} Pauli strings"
    ((letters, wires, _),) = operator.to_sparse_list()
    logical = {wire: qubit for qubit, wire in enumerate(program.logical_wires)}
    if len(wires) > 6 or not all(wire in logical for wire in wires):
        return f"a Pauli string of weight {len(wires)}"
    factors = sorted(zip(map(logical.get, wires), letters, strict=True))
    return " ".join(f"{letter}{qubit}" for qubit, letter in factors) or "the identity"


def _hotspots(problem: VarianceProblem, estimate: VarianceEstimate) -> tuple[Hotspot, ...]:
    if (retained := estimate.retained()) is None:
        return ()
    # A loss is rougher than `retained`, and no part of the noise removes more than all of it.
    losses = estimate.losses.clip(max=1 if retained.stderr is None else 1 - retained.value)
    names, _ = problem.culprits
    worst = np.argsort(-estimate.losses, kind="stable")[:_HOTSPOTS]
    return tuple(
        Hotspot(names[index].qubits, names[index].kind, float(losses[index]))
        for index in worst
        if losses[index] > 0
    )
