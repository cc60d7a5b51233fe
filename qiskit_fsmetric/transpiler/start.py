"""Figures at the one point where training starts."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from qiskit.circuit import Parameter
from qiskit.transpiler import Target

from .._billing import default_cost, shot_seconds
from .._ir import Program, parameter_columns, single_point, wire_observable
from .._util.limits import work_limit
from ..errors import LimitError
from ..measures import Sampler, conditioning, gradient_cost, gradient_norm
from ..report import Stage, Start
from .declaration import Rewrite
from .options import Settings


def starting_row(parameters: Sequence[Parameter], settings: Settings) -> np.ndarray:
    """Return `initial_point` as a whole row, and zeros for the weights if there is none.

    Parameters outside `wrt` that it does not give take their first sample.
    """
    columns = parameter_columns(parameters, settings.wrt)
    row = Sampler(parameters, settings.distribution, settings.seed).rows(0, 1)[0]
    point = np.zeros(len(columns)) if settings.initial_point is None else settings.initial_point
    return single_point(parameters, point, columns, row)


def sculpted_rows(
    parameters: Sequence[Parameter], settings: Settings, rewrite: Rewrite
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the start without sculpture, the start of the bound circuit, and the latter as a row
    of the original circuit."""
    fixed = {**rewrite.inputs, **rewrite.fixed}
    row = starting_row(parameters, settings)
    before = np.array([fixed.get(p.name, value) for p, value in zip(parameters, row, strict=True)])
    bound = np.zeros_like(before) if rewrite.centred else before
    return before, bound, bound + [rewrite.offsets.get(p.name, 0.0) for p in parameters]


def measure_start(program: Program, row: np.ndarray, settings: Settings) -> Start:
    """Return the conditioning and the gradient's norm at `row`."""
    columns = parameter_columns(program.parameters, settings.wrt)
    with work_limit(settings.work_limit):
        observable = wire_observable(program, settings.observable, "logical")
        norm = gradient_norm(program, observable, row, columns)
        geometry = None
        with suppress(LimitError):  # The gradient needs only the observable's light cone.
            geometry = conditioning(
                program, row, approx=settings.approx, wrt=settings.wrt, seed=settings.seed
            )
    varying = (observable.paulis.x | observable.paulis.z).any(axis=1)
    return Start(geometry, norm, float(np.linalg.norm(observable.coeffs[varying])))


def start_seconds(
    stage: Stage, program: Program, settings: Settings, target: Target | None
) -> float | None:
    """Return the QPU time of a parameter-shift gradient at the start, with noise below its size."""
    start, noisy = stage.start, stage.noisy_gradient_variance
    if start is None or start.stationary:
        return None
    observable = wire_observable(program, settings.observable, "logical")
    columns = parameter_columns(program.parameters, settings.wrt)
    circuits, noise = gradient_cost(program, observable, columns)
    retained = 1.0 if noisy is None or noisy.retained is None else min(noisy.retained, 1.0)
    if not circuits or not retained:
        return None
    shots = noise / (retained * start.gradient_norm**2)
    if not math.isfinite(1e3 * shots):
        return None
    return default_cost(circuits, shots / circuits, shot_seconds(program.circuit, target)).seconds
