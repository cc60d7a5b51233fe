"""The transpilation overheads of arXiv:2605.25552, split by cause."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from .._ir import Program, lower
from .._sim import compare
from .._util.checks import check_count
from .._util.seeds import resolve_seed
from ..errors import InputError
from ..measures import Expressibility, Sampler, expressibility, gradient_variance

BINS = 75
PAIRS = 5000
SAMPLES = 500
EPSILON = 1e-12
_MAX_BINS = 10_000_000


@dataclass(frozen=True)
class KLOverhead:
    """ΔE_KL of Eq. 1: `total` = `transpiled` − `logical` = `sampling` + `dimension` + `circuit`.

    Attributes:
        total: The difference as the paper takes it.
        sampling: The part that comes from measuring on other samples.
        dimension: The part that comes from comparing with Haar states on all active wires.
        circuit: The part that comes from a change of the state. Only this one is physical.
        logical: The logical circuit's KL divergence, by the paper's method.
        transpiled: The same for the transpiled circuit.
    """

    total: float
    sampling: float
    dimension: float
    circuit: float
    logical: float
    transpiled: float


@dataclass(frozen=True)
class VarianceOverhead:
    """ΔGradVar of Eq. 2: `total` = `transpiled` − `logical` = `sampling` + `wire` + `circuit`.

    Attributes:
        total: The difference as the paper takes it.
        sampling: The part that comes from measuring on other samples.
        wire: The part that comes from reading Z on the first active wire, whichever qubit is there.
        circuit: The part that comes from a change of the state. Only this one is physical.
        logical: The logical circuit's gradient variance, by the paper's method.
        transpiled: The same for the transpiled circuit.
    """

    total: float
    sampling: float
    wire: float
    circuit: float
    logical: float
    transpiled: float


@dataclass(frozen=True)
class Overhead:
    """Both overheads, and the settings behind them.

    Attributes:
        kl: The change in expressibility, by cause.
        gradient_variance: The change in gradient variance, by cause.
        logical_qubits: The logical circuit's width.
        active_qubits: The wires that the transpiled circuit uses, ancillas included.
        bins: The histogram's bins.
        pairs: The pairs of states behind each KL divergence.
        samples: The gradients behind each variance.
        seed: The seed of the samples, which repeats the result.
    """

    kl: KLOverhead
    gradient_variance: VarianceOverhead
    logical_qubits: int
    active_qubits: int
    bins: int
    pairs: int
    samples: int
    seed: int

    def __str__(self) -> str:
        kl, variance = self.kl, self.gradient_variance
        return (
            f"{self.logical_qubits} logical qubits on {self.active_qubits} wires\n"
            f"ΔE_KL    {kl.total:+.2e} = sampling {kl.sampling:+.2e}, "
            f"dimension {kl.dimension:+.2e}, circuit {kl.circuit:+.2e}\n"
            f"ΔGradVar {variance.total:+.2e} = sampling {variance.sampling:+.2e}, "
            f"wire {variance.wire:+.2e}, circuit {variance.circuit:+.2e}"
        )


def overhead(
    logical: QuantumCircuit,
    transpiled: QuantumCircuit,
    *,
    bins: int = BINS,
    pairs: int = PAIRS,
    samples: int = SAMPLES,
    seed: int | None = None,
) -> Overhead:
    """Compute ΔE_KL and ΔGradVar as arXiv:2605.25552 does (Eq. 1, 2, 17, 20), and split them.

    The paper gives each circuit samples of its own, takes the Haar dimension from the active wires
    and reads Z on the first of them. The parts change one thing at a time: `sampling` gives the
    logical circuit the other samples, `circuit` then replaces it by the transpiled one, read
    through its layout, and `dimension` or `wire` then ignores the layout.

    Args:
        logical: The circuit before transpilation.
        transpiled: The same after it, with its layout.
        bins: Equal bins of the histogram of fidelities.
        pairs: Pairs of states for each KL divergence.
        samples: Gradients for each variance.
        seed: Of the samples. By default one is drawn and recorded.

    Returns:
        Both differences, each with parts that sum to it.

    Raises:
        LimitError: If the state is too wide to simulate.

    Example:
        >>> from qiskit import transpile
        >>> import qiskit_fsmetric as fsm
        >>> ring = fsm.ansatz.hea_ring(3, reps=1)
        >>> routed = transpile(ring, coupling_map=[[0, 1], [1, 2]], seed_transpiler=0)
        >>> bool(abs(fsm.overhead(ring, routed, seed=0).kl.circuit) < 1e-9)
        True
    """
    for name, circuit in (("logical", logical), ("transpiled", transpiled)):
        if not isinstance(circuit, QuantumCircuit):
            raise InputError(f"{name} must be a QuantumCircuit, not a {type(circuit).__name__}.")
    baseline = Baseline(logical, bins, pairs, samples, resolve_seed(seed))
    return baseline.overhead(baseline.read(_with_parameters_of(logical, transpiled)))


def paper_kl(fidelities: np.ndarray, num_qubits: int, bins: int) -> float:
    """Eq. 17: both histograms get ε before they are normalised, which caps KL at ln(1/ε)."""
    observed = np.histogram(np.clip(fidelities, 0, 1), bins, (0, 1))[0] / len(fidelities)
    above = (1 - np.linspace(0, 1, bins + 1)) ** (2.0 ** min(num_qubits, 1000) - 1)
    p, q = ((mass + EPSILON) / (mass + EPSILON).sum() for mass in (observed, -np.diff(above)))
    return float(p @ np.log(p / q))


class Reading(NamedTuple):
    """A transpiled circuit in logical terms."""

    program: Program
    is_identical: bool  # to the logical circuit, so that the two may share every ideal measure
    expressibility: Expressibility


class Baseline:
    """The logical circuit's side of the overhead, which all its transpilations can share."""

    def __init__(
        self, logical: QuantumCircuit, bins: int, pairs: int, samples: int, seed: int
    ) -> None:
        self.bins = check_count("bins", bins)
        if bins > _MAX_BINS:
            raise InputError(f"bins must be at most {_MAX_BINS:,}, not {bins:,}.")
        self.pairs, self.samples = (
            check_count("pairs", pairs, 2),
            check_count("samples", samples, 3),
        )
        if not logical.num_parameters:
            raise InputError("The logical circuit has no parameters.")
        self.program = lower(logical)
        self.seed = seed
        # The logical circuit's own samples are independent of those of `seed` and its neighbours.
        self._own_seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
        self._rows = Sampler(self.program.parameters, None, seed).rows(0, 3)
        self.logical = Reading(
            self.program, True, expressibility(self.program, pairs=pairs, seed=seed)
        )

    def read(self, transpiled: QuantumCircuit) -> Reading:
        program = lower(transpiled, parameters=self.program.parameters)
        found, expected = len(program.logical_wires), len(self.program.logical_wires)
        if found != expected:
            raise InputError(
                f"The transpiled circuit's layout has {found} logical qubits, "
                f"but the logical circuit has {expected}."
            )
        if compare(self.program, program, self._rows).identical:
            return Reading(program, True, self.logical.expressibility)
        return Reading(program, False, expressibility(program, pairs=self.pairs, seed=self.seed))

    def overhead(self, reading: Reading) -> Overhead:
        program, fidelities = reading.program, reading.expressibility.fidelities
        width, active = len(program.logical_wires), program.active_wires
        own_kl, own_variance, shared_variance = self._logical_figures
        kls = [own_kl] + [
            paper_kl(values, qubits, self.bins)
            for values, qubits in (
                (self.logical.expressibility.fidelities, width),
                (fidelities, width),
                (fidelities, len(active)),
            )
        ]
        wire = program.logical_wires[0]
        mapped = shared_variance if reading.is_identical else self._variance(program, wire)
        misread = mapped if active[0] == wire else self._variance(program, active[0])
        return Overhead(
            KLOverhead(*_split(*kls)),
            VarianceOverhead(*_split(own_variance, shared_variance, mapped, misread)),
            width,
            len(active),
            self.bins,
            self.pairs,
            self.samples,
            self.seed,
        )

    @cached_property
    def _logical_figures(self) -> tuple[float, float, float]:
        program, wire = self.program, self.program.logical_wires[0]
        fidelities = expressibility(program, pairs=self.pairs, seed=self._own_seed).fidelities
        return (
            paper_kl(fidelities, len(program.logical_wires), self.bins),
            self._variance(program, wire, self._own_seed),
            self._variance(program, wire),
        )

    def _variance(self, program: Program, wire: int, seed: int | None = None) -> float:
        result = gradient_variance(
            program,
            SparsePauliOp.from_sparse_list([("Z", [wire], 1)], program.circuit.num_qubits),
            observable_layout="physical",
            samples=self.samples,
            method="statevector",
            seed=self.seed if seed is None else seed,
        )
        # The paper subtracts plain sample variances, resolved or not.
        return result.mean if result.unresolved_estimate is None else result.unresolved_estimate


def _split(own: float, shared: float, mapped: float, misread: float) -> tuple[float, ...]:
    return misread - own, shared - own, misread - mapped, mapped - shared, own, misread


def _with_parameters_of(logical: QuantumCircuit, transpiled: QuantumCircuit) -> QuantumCircuit:
    """Match Parameters by name, since circuits read from two files share none."""
    own: dict[str, Parameter] = {parameter.name: parameter for parameter in logical.parameters}
    if foreign := [p.name for p in transpiled.parameters if p.name not in own]:
        raise InputError(f"The logical circuit lacks the transpiled one's Parameter {foreign[0]}.")
    twins = {p: own[p.name] for p in transpiled.parameters if p != own[p.name]}
    return transpiled.assign_parameters(twins) if twins else transpiled
