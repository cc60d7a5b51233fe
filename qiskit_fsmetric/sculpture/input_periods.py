"""The range of each input over which a circuit's encoding does not repeat itself."""

import math

import numpy as np

from .._ir import AngleMap, Pauli, Program, SplitCircuit, anticommute, as_program
from ..errors import InputError

# A rotation by 2π changes no state, and one by π changes it most.
HALF_TURN = math.pi
_ABOUT_ONE = 1.05
_PROBES = 128
_SHRINKAGES = 0.9 ** np.arange(40)


def input_range(split: SplitCircuit) -> np.ndarray:
    """Return the lowest and highest value (2, inputs) within which no qubit turns by more than π.

    That is [0, π] for RX(x), and [0, π/2] for the P(2x) of Qiskit's feature maps, or [0, π/4] if
    the map is repeated.
    """
    program = as_program(split.circuit)
    widths = HALF_TURN / _total_slopes(program, split.input_columns)
    bounds = np.stack([np.zeros_like(widths), widths])
    angles, inputs = program.angles, set(split.input_columns.tolist())
    curved = [
        k
        for k, terms in enumerate(angles.terms)
        if any(source >= angles.num_parameters for source, _ in terms)
        and not inputs.isdisjoint(angles.columns(k))
    ]
    return _narrowed(bounds, angles.select(curved), split) if curved else bounds


def _total_slopes(program: Program, columns: np.ndarray) -> np.ndarray:
    """For each input, how fast it turns a qubit in all its uploads with no weight between them.

    Rotations about one axis add up. So do those by one input about axes that do not commute,
    which can lead the state back in a loop. Slopes up to about 1 count as 1.
    """
    steepest = dict.fromkeys(columns.tolist(), 1.0)
    turned: dict[Pauli, dict[int, float]] = {}
    for position, (x, z, _) in enumerate(program.paulis):
        axis, terms = (x, z, 0), program.angles.terms[position]
        slopes = {source: abs(slope) for source, slope in terms if source in steepest}
        crossing = [other for other in turned if anticommute(other, axis)]
        if slopes:
            along = turned.get(axis, {})
            earlier = [turned[other].get(source, 0) for other in crossing for source in slopes]
            total = sum(slopes.values()) + max([0, *along.values(), *earlier])
            turned[axis] = dict.fromkeys([*along, *slopes], total)
            if total > _ABOUT_ONE:
                steepest |= {source: max(steepest[source], total) for source in turned[axis]}
        if any(column not in steepest for column in program.angles.columns(position)):
            for other in crossing:
                del turned[other]
    return np.array([*steepest.values()])


def _narrowed(bounds: np.ndarray, curved: AngleMap, split: SplitCircuit) -> np.ndarray:
    """The widest box that suits angles which are not linear, such as 2(π − x₀)(π − x₁)."""
    used = [column for k in range(len(curved.terms)) for column in curved.columns(k)]
    involved = np.isin(split.input_columns, used)
    inside = np.random.default_rng(0).random((_PROBES, len(involved)))
    probes = np.concatenate([inside, inside.round(), 0 * inside[:1], 0 * inside[:1] + 1])
    # A weight that multiplies an input is taken where training starts.
    weights = np.full(len(split.weights), 1e-6)
    for shrinkage in _SHRINKAGES:
        widths = bounds[1] * np.where(involved, shrinkage, 1)
        # Not around π, where opposite phases give states that a real ansatz cannot tell apart.
        for low in (0, HALF_TURN - widths, -widths / 2):
            box = involved * low + np.stack([0 * widths, widths])
            try:
                angles = curved.evaluate(split.rows(box[0] + probes * widths, weights))
            except InputError:  # Outside the domain of a function such as arcsin.
                continue
            if np.ptp(angles, axis=0).max() <= HALF_TURN * (1 + 1e-4):
                return box
    return bounds
