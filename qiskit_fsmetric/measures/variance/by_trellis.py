"""The exact ideal variance of a chain or a ring, where sampled paths are too rare to give it."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..._ir import NON_GATES, Program, Term, leaves
from ..._sim import Trellis
from ..._util.limits import affordable, memory_limit

_MOST_WORK = 2e10
_MOST_ROTATIONS = 4096


def exact_moments(
    program: Program, rotations: list[int], groups: list[list[Term]]
) -> tuple[float, np.ndarray] | None:
    """Return E[⟨O⟩²] and the variance of the derivative by each angle, if that is affordable."""
    if len(rotations) > _MOST_ROTATIONS or not affordable(1e3 * len(rotations) ** 2):
        return None
    paulis, leaders = [program.paulis[k] for k in rotations], [group[0] for group in groups]
    trellises = (Trellis(paulis, leaders, order) for order in _orders(program, rotations))
    trellis = min(trellises, key=lambda each: each.work)
    if trellis.work > _MOST_WORK or not affordable(trellis.work) or trellis.size > memory_limit():
        return None
    square, variances = 0.0, np.zeros(len(rotations))
    for index, group in enumerate(groups):
        weight = sum(term.coefficient for term in group) ** 2
        own_square, own_variances = trellis.moments(index)
        square, variances = square + weight * own_square, variances + weight * own_variances
    return square, variances


def _orders(program: Program, rotations: list[int]) -> list[np.ndarray]:
    """The rotations wire by wire: as the wires are numbered, and with coupled wires together."""
    column_of = {parameter: column for column, parameter in enumerate(program.parameters)}
    wire_of, pairs = np.zeros(len(column_of), np.intp), [(0, 0)]
    for name, wires, angles in leaves(program.circuit):
        if name not in NON_GATES:
            pairs.append((wires[0], wires[-1]))
            for parameter in (p for angle in angles for p in getattr(angle, "parameters", ())):
                wire_of[column_of[parameter]] = min(wires)
    wires_of_rotations = wire_of[[program.angles.columns(k)[-1] for k in rotations]]
    shape = (program.num_wires, program.num_wires)
    coupled = coo_array((np.ones(len(pairs)), tuple(np.array(pairs, np.int32).T)), shape).tocsr()
    places = np.argsort(reverse_cuthill_mckee(coupled))
    return [
        np.argsort(key, kind="stable") for key in (wires_of_rotations, places[wires_of_rotations])
    ]
