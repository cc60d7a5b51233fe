"""Where an optimisation starts."""

from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np
from scipy import optimize

from .._ir import Operator, Program
from .._util.progress import progress
from ..execution import EngineEvaluator
from .choice import term_weights
from .slopes import local_frequencies

STARTS = ("small", "pretrained", "sculpted", "uniform", "zeros")
SMALL_DISTANCE = 0.1

_CHEAP_QUBITS = 14
# Half-widths of the further starts, in radians of phase. Propagation is slow at large angles.
_NARROW_STARTS = (0.3, 0.3, 1.0, 1.0, np.pi, np.pi, np.pi)
_WIDE_STARTS = (0.3,) * 5
_SAME = 1e-6
"""Of minima, as a share of the sum of the observable's absolute coefficients."""
_FIRST_MOVE, _EVALUATIONS = 0.3, 300


def small_angles(count: int, rng: np.random.Generator) -> np.ndarray:
    """A short random step from zero: it keeps a reference state, but leaves a stationary point."""
    direction = rng.normal(size=count)
    return SMALL_DISTANCE * direction / np.linalg.norm(direction)


def named_start(name: str, program: Program, observable: Operator, seed: int) -> np.ndarray:
    """Return the start of this name, in `circuit.parameters` order."""
    count, rng = len(program.parameters), np.random.default_rng(seed)
    if name == "sculpted":
        from ..sculpture import sculpt

        return sculpt(
            program, observable=observable, observable_layout="physical", seed=seed
        ).values
    if name == "uniform":
        return rng.uniform(0, 2 * np.pi, count)
    if name == "pretrained":
        return _pretrained(program, observable, rng)
    return _small(program, rng) if name == "small" else np.zeros(count)


def _small(program: Program, rng: np.random.Generator) -> np.ndarray:
    """Parameters with one generator, as in the layers of QAOA, start at one value.

    Layers that undo each other lead to poor local minima.
    """
    point = small_angles(len(program.parameters), rng)
    generators: dict[int, set[Hashable]] = defaultdict(set)
    if program.angles.is_affine:
        for pauli, terms in zip(program.paulis, program.angles.terms, strict=True):
            for column, slope in terms:
                generators[column].add((pauli, slope))
    first: dict[Hashable, int] = {}
    twins = [first.setdefault(frozenset(generators.get(k, {k})), k) for k in range(len(point))]
    return point[twins] * (np.linalg.norm(point) / np.linalg.norm(point[twins]))


def _pretrained(program: Program, observable: Operator, rng: np.random.Generator) -> np.ndarray:
    """The lowest minimum that L-BFGS finds from the small start and from wider ones."""
    evaluator, first = EngineEvaluator(program, [observable]), _small(program, rng)
    # The first move of L-BFGS has length 1, which must not leave the valley.
    units = _FIRST_MOVE / local_frequencies(program, first)
    scale = term_weights(observable).sum() or 1.0
    is_narrow = program.simulated_qubits <= _CHEAP_QUBITS

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient, _ = evaluator.descent(scaled * units, None)
        advance()
        return value / scale, gradient * units / scale

    with progress("Pretraining") as advance:
        ends = [_descend(objective, first / units)]
        for width in _NARROW_STARTS if is_narrow else _WIDE_STARTS:
            ends.append(_descend(objective, rng.uniform(-width, width, len(first)) / _FIRST_MOVE))
            lowest, second, *_ = sorted(end.fun for end in ends)
            if not is_narrow and second - lowest < _SAME:
                break
    # Of equal minima, the first has the smallest angles.
    return next(end.x for end in ends if end.fun <= lowest + _SAME) * units


def _descend(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray
) -> optimize.OptimizeResult:
    """Truncated values jump a little, which ends a line search early; so search again."""
    best, left = None, _EVALUATIONS
    while left > 0:
        options = {"maxfun": left, "gtol": 1e-7}
        end = optimize.minimize(objective, start, method="l-bfgs-b", jac=True, options=options)
        if best is not None and end.fun > best.fun - _SAME:
            break
        best, start, left = end, end.x, left - end.nfev
    return best
