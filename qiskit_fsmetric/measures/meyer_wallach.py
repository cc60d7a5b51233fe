"""The mean Meyer-Wallach entanglement of a circuit's states."""

import math
import operator
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from .._ir import Program, Term, interfering, pulled_back_terms, reachable
from .._sim import PATHS, path_work, reduce_samples, run_populations, simulator, suitable_methods
from .._util.checks import check_choice, check_count
from .._util.limits import require_work
from ..errors import UnsupportedCircuitError
from ..typing import DistributionLike, EntanglementMethod, InputsLike, ParametersLike
from .refinement import PATH_COUNTS, STATE_COUNTS, refined
from .sampling import Sampler, sampled_program
from .variance.by_paths import plan_paths

# Refinement aims at 2% of this, which is a standard error of 0.004.
_SCALE = 0.2


@dataclass(frozen=True)
class EntanglingCapability:
    """The result of `entangling_capability`: 0 for product states, and at most 1.

    Attributes:
        mean: The mean Meyer-Wallach measure, 2·(1 − mean purity of one qubit).
        stderr: Its standard error.
        method: "statevector" or "pauli-paths".
        samples: The number of states or paths.
        seed: The seed of the samples, which repeats the result.
        distribution: How the parameters were drawn, in words.
    """

    mean: float
    stderr: float
    method: str
    samples: int
    seed: int
    distribution: str

    stored_fields = "mean stderr method samples seed distribution"

    def __str__(self) -> str:
        return (
            f"Entangling capability: {self.mean:.3f} ± {self.stderr:.1g} "
            f"({self.distribution}; {self.method})"
        )


class _Estimate(NamedTuple):
    mean: float
    stderr: float
    samples: int


def entangling_capability(
    circuit: QuantumCircuit,
    *,
    samples: int | None = None,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
    method: EntanglementMethod = "auto",
    seed: int | None = None,
) -> EntanglingCapability:
    """Estimate the mean of Q = 2·(1 − Σₖ Tr ρₖ² / n), over the n logical qubits.

    As Tr ρₖ² = (1 + ⟨Xₖ⟩² + ⟨Yₖ⟩² + ⟨Zₖ⟩²) / 2, only local expectation values are needed.

    Args:
        circuit: A logical or transpiled circuit.
        samples: How many parameter values, or Pauli paths, to draw. By default as many as give a
            standard error of 0.004, within a few seconds.
        wrt, inputs, distribution: As in `gradient_variance`. All parameters are drawn, whether
            they are trainable or not.
        method: "statevector", "pauli-paths" or "auto".
        seed: Fixes the samples.

    Returns:
        The mean, from 0 for product states up to 1, with its standard error.

    Raises:
        InputError: If an argument does not fit the circuit, or Pauli paths are not exact for it.
        LimitError: If a light cone is too wide to simulate, or the samples would take too long.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> round(entangling_capability(real_amplitudes(2, reps=1), seed=0).mean, 2)
        0.25
    """
    if samples is not None:
        samples = check_count("samples", samples, minimum=2)
    program, _, sampler = sampled_program(circuit, wrt, inputs, distribution, seed)
    if not program.logical_wires:
        raise UnsupportedCircuitError("The circuit has no qubits.")
    components = [(axis, [wire], 1) for wire in program.logical_wires for axis in "XYZ"]
    bloch = SparsePauliOp.from_sparse_list(components, program.num_wires)
    terms = pulled_back_terms(program, bloch)
    rotations = reachable(program.paulis, terms)
    check_choice("method", method, get_args(EntanglementMethod))
    chosen = suitable_methods(method, program, rotations, sampler.is_uniform)[0]
    if not rotations:
        # Every component is 0, or ±1 if it has no X-part.
        mean = 1 - sum(not term.x for term in terms) / len(program.logical_wires)
        estimate = _Estimate(mean, 0.0, 0)
    elif chosen == PATHS:
        estimate = _by_paths(program, terms, rotations, sampler.seed, samples)
    else:
        estimate = _by_states(program, [bloch[term.label] for term in terms], sampler, samples)
    mean = min(max(estimate.mean, 0.0), 1.0)
    return EntanglingCapability(
        mean, estimate.stderr, chosen, estimate.samples, sampler.seed, sampler.description
    )


def _relative_error(estimate: _Estimate) -> float:
    return estimate.stderr / _SCALE


def _by_states(
    program: Program, components: list[SparsePauliOp], sampler: Sampler, samples: int | None
) -> _Estimate:
    expectation = simulator(program).expectations(components)

    def summarise(start: int, stop: int) -> np.ndarray:
        squares = np.square(expectation.values(sampler.rows(start, stop)))
        entanglement = 1 - squares.sum(axis=1) / len(program.logical_wires)
        return np.array([entanglement.sum(), entanglement @ entanglement])

    def estimate(count: int) -> _Estimate:
        require_work(count * expectation.work, f"The entanglement of {count:,} states")
        sums = reduce_samples(
            "Entangling capability", count, expectation.size, summarise, operator.add
        )
        mean, square = sums / count
        stderr = math.sqrt(max(square - mean**2, 0) / (count - 1))
        return _Estimate(float(mean), stderr * (1 + 8 / count), count)  # for Student's t and skew

    if samples is not None:
        return estimate(samples)
    return refined(estimate, _relative_error, STATE_COUNTS, expectation.work)


def _by_paths(
    program: Program, terms: list[Term], rotations: list[int], seed: int, paths: int | None
) -> _Estimate:
    # The components are squared one by one, so none interferes with another.
    groups = interfering(terms, [program.paulis[k] for k in rotations])
    plan = plan_paths(program, rotations, [[term] for group in groups for term in group], None)

    def estimate(count: int) -> _Estimate:
        moments = run_populations(plan, count, np.zeros(len(rotations)), seed)
        means = 1 - moments.squares / len(program.logical_wires)
        stderr = float(means.std(ddof=1)) / math.sqrt(len(means))
        if not moments.squares.any():
            stderr = 3 / moments.paths  # what one path would have added
        return _Estimate(float(means.mean()), stderr, moments.paths)

    if paths is not None:
        return estimate(paths)
    return refined(estimate, _relative_error, PATH_COUNTS, path_work(plan))
