"""Where Pauli paths are exact, and where they beat states."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import get_args

import numpy as np

from ..._ir import Program, Span
from ..._noise import Sites
from ..._util.checks import check_choice
from ...errors import InputError
from ...typing import VarianceMethod

STATES: VarianceMethod = "statevector"
PATHS: VarianceMethod = "pauli-paths"
PROPAGATION: VarianceMethod = "propagation"
# Up to here states are as cheap as paths, and they resolve every parameter at any depth.
_WIDEST_FOR_STATES = 14
# Twirling a channel changes the variance of the paths through it by up to about tilt².
_LARGEST_TILT = 0.4
# Where twirling errs in first order, states are worth their cost for a light cone this wide.
_WIDEST_FOR_EXACT_NOISE = 8
# Paths leave out the drift towards |0⟩, which costs a density matrix this wide next to nothing.
_WIDEST_FOR_DRIFT = 6


def suitable_methods(
    method: str,
    program: Program,
    rotations: Sequence[int],
    is_uniform: np.ndarray,
    *,
    trainable: Collection[int] = (),
    sites: Sites | None = None,
    terms: int = 1,
    drifts: bool = False,
) -> list[VarianceMethod]:
    """The methods for a mean over the angles of these rotations, the likely best first."""
    check_choice("method", method, get_args(VarianceMethod))
    obstacle = path_obstacle(program, rotations, is_uniform, set(trainable))
    if obstacle and method == PATHS:
        raise InputError(
            f"Pauli paths are not exact here, because {obstacle}. Use method='auto' or '{STATES}'."
        )
    if obstacle or method != "auto":
        return [PATHS if method == PATHS else PROPAGATION if method == PROPAGATION else STATES]
    prefers_states = _prefers_states(program, rotations, sites, terms, drifts)
    return [STATES, PATHS] if prefers_states else [PATHS, STATES]


def _prefers_states(
    program: Program, rotations: Sequence[int], sites: Sites | None, terms: int, drifts: bool
) -> bool:
    narrow = len(program.logical_wires) <= _WIDEST_FOR_STATES
    if sites is None or (narrow and sites.tilt > _LARGEST_TILT):
        return narrow
    cone_qubits = len(Span({program.paulis[k][0] for k in rotations}))
    if drifts and cone_qubits <= _WIDEST_FOR_DRIFT:
        return True
    # A tilted channel lets strings interfere that come from different terms or from an offset.
    interfering = terms > 1 or bool((np.abs(np.sin(2 * program.angles.offsets)) > 1e-9).any())
    return interfering and sites.tilt > 1e-6 and cone_qubits <= _WIDEST_FOR_EXACT_NOISE


def path_obstacle(
    program: Program, rotations: Sequence[int], is_uniform: np.ndarray, trainable: set[int]
) -> str | None:
    """Why the angles are not independent and uniform, each derivative being that by one angle."""
    angles, names = program.angles, [parameter.name for parameter in program.parameters]
    uses = Counter(column for rotation in rotations for column in angles.columns(rotation))
    for rotation in rotations:
        columns = angles.columns(rotation)
        if not columns:
            return "a constant angle that is no multiple of π/2 affects the result"
        slopes = dict(angles.terms[rotation])
        problems = {}
        for column in columns:
            if uses[column] > 1:
                problems[column] = "drives several rotations"
            elif column not in slopes:
                problems[column] = "enters an angle nonlinearly"
        blocking = [column for column in problems if column in trainable]
        for column in set(columns).difference(problems):
            if not is_uniform[column]:
                problems[column] = "is not uniform over a full turn"
            elif abs(slopes[column] - (round(slopes[column]) or 1)) > 1e-12:
                problems[column] = f"is scaled by {slopes[column]:.3g}"
        # One uniform summand makes the whole angle uniform, whatever the others do.
        if blocking or problems.keys() == set(columns):
            column = (blocking or columns)[0]
            return f"the parameter {names[column]!r} {problems[column]}"
    return None
