"""The range of each input over which a circuit's encoding does not repeat itself."""

import math
from collections import defaultdict

import numpy as np

from .._ir import AngleMap, Program, SplitCircuit, anticommute, as_program
from ..errors import InputError

# A rotation by 2π changes no state, and one by π changes it most.
HALF_TURN = math.pi
_PROBES = 128
_SHRINKAGES = 0.9 ** np.arange(40)


def input_range(split: SplitCircuit) -> np.ndarray:
    """Return the lowest and highest value (2, inputs) within which no angle moves by more than π.

    That is [0, π] for RX(x), and [0, π/2] for the P(2x) of Qiskit's feature maps.
    """
    program = as_program(split.circuit)
    widths = HALF_TURN / _steepest_slopes(program, split.input_columns)
    bounds = np.stack([np.zeros_like(widths), widths])
    angles, inputs = program.angles, set(split.input_columns.tolist())
    curved = [
        k
        for k, terms in enumerate(angles.terms)
        if any(source >= angles.num_parameters for source, _ in terms)
        and not inputs.isdisjoint(angles.columns(k))
    ]
    return _narrowed(bounds, angles.select(curved), split) if curved else bounds


def _steepest_slopes(program: Program, columns: np.ndarray) -> np.ndarray:
    """For each input, the largest sum of the inputs' slopes in an angle that it enters, or 1."""
    steepest = dict.fromkeys(columns.tolist(), 1.0)
    sums: list[dict[int, float]] = []
    # Rotations about one axis add up, unless one that does not commute with it stands between.
    growing: dict[tuple[int, int], dict[int, float]] = {}
    for pauli, terms in zip(program.paulis, program.angles.terms, strict=True):
        growing = {axis: s for axis, s in growing.items() if not anticommute((*axis, 0), pauli)}
        for source, slope in terms:
            if source in steepest:
                if pauli[:2] not in growing:
                    growing[pauli[:2]] = defaultdict(float)
                    sums.append(growing[pauli[:2]])
                growing[pauli[:2]][source] += -slope if pauli[2] & 2 else slope
    for slopes in sums:
        for source in slopes:
            steepest[source] = max(steepest[source], sum(map(abs, slopes.values())))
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
        for low in (0, -widths / 2, HALF_TURN - widths / 2):
            box = involved * low + np.stack([0 * widths, widths])
            try:
                angles = curved.evaluate(split.rows(box[0] + probes * widths, weights))
            except InputError:  # Outside the domain of a function such as arcsin.
                continue
            if np.ptp(angles, axis=0).max() <= HALF_TURN * (1 + 1e-4):
                return box
    return bounds
