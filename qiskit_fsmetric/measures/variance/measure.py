"""The variance of an observable's gradient, with or without a device's noise."""

from dataclasses import dataclass, field

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from ..._ir import (
    Program,
    as_program,
    parameter_columns,
    parameter_list,
    read_roles,
    wire_observable,
)
from ..._noise import Sites, circuit_channels, dead_places, lower_with_noise, noise_source
from ..._sim import PATHS, choose_method
from ..._util.checks import check_count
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
from .estimate import VarianceEstimate
from .problem import VarianceProblem

_HOTSPOTS = 10


@dataclass(frozen=True)
class Hotspot:
    """A source of noise on a physical qubit or coupler."""

    qubits: tuple[int, ...]
    kind: str  # "gate", "idle" or "readout"
    loss: float  # the share of the ideal variance that it would remove by itself

    stored_fields = "qubits kind loss"

    def __str__(self) -> str:
        what = {"gate": "gates on", "idle": "idling of", "readout": "readout of"}[self.kind]
        where = "qubit" if len(self.qubits) == 1 else "coupler"
        return f"{what} {where} {'-'.join(map(str, self.qubits))} ({self.loss:.1%})"


@dataclass(frozen=True, eq=False)
class GradientVariance:
    """The result of `gradient_variance`.

    If `upper_bound` is set, the variance was too small to resolve: `mean`, `total` and `retained`
    are then upper bounds without a standard error, and `shots` is a lower bound.
    """

    mean: float  # over the parameters
    stderr: float | None
    total: float
    total_stderr: float | None
    upper_bound: bool
    per_parameter: np.ndarray = field(repr=False)
    parameters: tuple[Parameter, ...] = field(repr=False)
    live: int  # parameters whose ideal gradient is not identically zero
    shots: float | None  # at which shot noise equals a typical live gradient
    method: str
    samples: int
    seed: int
    observable: str
    distribution: str
    retained: float | None = None  # noisy over ideal variance
    retained_stderr: float | None = None
    ideal_total: float | None = None
    hotspots: tuple[Hotspot, ...] = ()
    dead: tuple[tuple[int, ...], ...] = ()  # qubits and couplers whose gates erase everything

    stored_fields = (
        "mean stderr total total_stderr upper_bound per_parameter parameters live shots method "
        "samples seed observable distribution retained retained_stderr ideal_total hotspots dead"
    )

    def __str__(self) -> str:
        value = f"≤ {self.mean:.2g}" if self.upper_bound else f"{self.mean:.3g} ± {self.stderr:.1g}"
        lines = [
            f"Gradient variance of {self.observable}: {value} per parameter, "
            f"{self.live} of {len(self.parameters)} live ({self.distribution}; {self.method})"
        ]
        if self.dead:
            names = ", ".join("-".join(map(str, qubits)) for qubits in self.dead)
            lines.insert(0, f"The circuit has gates on dead qubits or couplers: {names}")
        if self.retained is not None:
            error = self.retained_stderr
            share = f"{self.retained:.3g} ± {error:.1g}" if error is not None else ""
            lines.append(f"Noise retains {share or f'at most {self.retained:.2g}'} of it")
        if self.hotspots:
            lines.append(f"Largest losses: {', '.join(map(str, self.hotspots[:3]))}")
        return "\n".join(lines)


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
    """Estimate Var[∂⟨O⟩/∂θₖ] for each parameter, and its mean (Eq. 19-20 of arXiv:2605.25552).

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
        noise: A backend or Target. The circuit must be in its instruction set.
        method: "statevector", "pauli-paths" or "auto", which takes paths only where they are exact.
        seed: Fixes the samples. One is drawn and recorded if none is given.
    """
    if samples is not None:
        samples = check_count("samples", samples, minimum=3)
    wrt = None if wrt is None else parameter_list(wrt, "wrt")
    sites = None
    if noise is None:
        program = as_program(circuit, wrt)
    else:
        # Where possible a circuit is lowered only once, together with its noise.
        plain = isinstance(circuit, QuantumCircuit) and wrt is None
        source = circuit if plain else as_program(circuit, wrt)
        gates = source.circuit if isinstance(source, Program) else source
        program, sites = lower_with_noise(source, circuit_channels(gates, noise_source(noise)))
    wrt, distribution = read_roles(program.parameters, wrt, inputs, distribution)
    columns = parameter_columns(program.parameters, wrt)
    operator = wire_observable(program, observable, observable_layout)
    sampler = Sampler(program.parameters, distribution, seed)
    problem = VarianceProblem.of(program, operator, columns, sampler, sites)

    method = choose_method(
        method,
        program,
        problem.rotations,
        sampler.is_uniform,
        trainable=columns.tolist(),
        sites=sites,
        terms=len(operator),
    )
    if not problem.possible.any():
        estimate = VarianceEstimate.zero(*problem.possible.shape)
    elif method == PATHS:
        estimate = variance_by_paths(problem, samples)
    else:
        estimate = variance_by_states(problem, samples)

    count = max(len(columns), 1)
    total, resolved = estimate.total(-1), estimate.resolved(-1)
    retained, retained_stderr = estimate.retained()
    return GradientVariance(
        mean=total / count,
        stderr=estimate.stderr(-1) / count if resolved else None,
        total=total,
        total_stderr=estimate.stderr(-1) if resolved else None,
        upper_bound=not resolved,
        per_parameter=estimate.variances(-1),
        parameters=tuple(program.parameters[column] for column in columns),
        live=estimate.live,
        shots=_shot_variance(operator) * max(estimate.live, 1) / total if total else None,
        method=method,
        samples=estimate.samples,
        seed=sampler.seed,
        observable=_describe(operator, program),
        distribution=sampler.description,
        retained=retained,
        retained_stderr=retained_stderr,
        ideal_total=estimate.total(0) if sites and estimate.resolved(0) else None,
        hotspots=_hotspots(sites, estimate.losses) if sites and retained is not None else (),
        dead=dead_places(sites.channels) if sites else (),
    )


def _shot_variance(operator: SparsePauliOp) -> float:
    """Σc² over the terms that vary from shot to shot.

    Parameter shift with N shots in all estimates a gradient with a variance of Σc²/N.
    """
    acting = (operator.paulis.x | operator.paulis.z).any(axis=1)
    return float((np.abs(operator.coeffs[acting]) ** 2).sum())


def _describe(operator: SparsePauliOp, program: Program) -> str:
    """Name the observable by its logical qubits, so that every stage gives the same words."""
    if len(operator) > 1:
        return f"a sum of {len(operator)} Pauli strings"
    ((letters, wires, _),) = operator.to_sparse_list()
    logical = {wire: qubit for qubit, wire in enumerate(program.logical_wires)}
    if len(wires) > 6 or not all(wire in logical for wire in wires):
        return f"a Pauli string of weight {len(wires)}"
    factors = sorted(zip(map(logical.get, wires), letters, strict=True))
    return " ".join(f"{letter}{qubit}" for qubit, letter in factors) or "the identity"


def _hotspots(sites: Sites, losses: np.ndarray) -> tuple[Hotspot, ...]:
    names, _ = sites.sources()
    worst = np.argsort(-losses, kind="stable")[:_HOTSPOTS]
    return tuple(
        Hotspot(names[index].qubits, names[index].kind, float(losses[index]))
        for index in worst
        if losses[index] > 0
    )
