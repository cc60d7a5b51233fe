"""How much of a gradient's variance passes through given places of a circuit."""

from collections.abc import Sequence

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from ..._ir import Program, parameter_columns
from ..._noise import Channel, depolarising, lower_with_noise
from ..._sim import losses, run_populations
from ...typing import ParametersLike
from ..sampling import Sampler
from .by_paths import plan_paths
from .problem import VarianceProblem

_PROBING_FIDELITY = 1 - 1e-6  # too weak to steer the paths


def exposure(
    program: Program,
    observable: SparsePauliOp,
    sites: Sequence[tuple[int, tuple[int, ...]]],
    *,
    wrt: ParametersLike | None = None,
    samples: int = 4096,
    seed: int = 0,
) -> np.ndarray | None:
    """The share of the variance that full depolarising would remove at each site, to about 0.03.

    A site is the index of an instruction and one or two wires, read just after it; `observable` is
    on the circuit's wires. Every rotation is taken to have a uniform angle of its own, so this is
    a guide for any circuit. It is None if no path carries a gradient.
    """
    order = sorted(range(len(sites)), key=lambda site: sites[site][0])
    channels = [
        Channel(after + 1, "gate", tuple(wires), depolarising(_PROBING_FIDELITY, len(wires)))
        for after, wires in map(sites.__getitem__, order)
    ]
    program, placed = lower_with_noise(program, channels)
    columns = parameter_columns(program.parameters, wrt)
    problem = VarianceProblem.of(
        program, observable, columns, Sampler(program.parameters, None, seed)
    )
    groups = problem.groups
    if not groups or not problem.possible.any():
        return None
    trainable = set(columns.tolist())
    importance = [not trainable.isdisjoint(program.angles.columns(k)) for k in problem.rotations]
    plan = plan_paths(program, problem.rotations, groups, placed)
    moments = run_populations(plan, samples, np.array(importance, float), seed)
    if not moments.example_shares.any():
        return None
    return losses(plan, moments, np.array(order, np.intp)) / (1 - _PROBING_FIDELITY**2)
