"""Parameter samples that depend only on the seed, the parameter's name and the sample's index."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Parameter, QuantumCircuit

from .._ir import (
    Program,
    as_program,
    parameter_columns,
    parameter_list,
    read_roles,
    unknown_parameter,
)
from .._util.checks import check_array
from .._util.jit import kernel
from .._util.seeds import resolve_seed
from .._util.splitmix import STEP, scramble
from ..errors import InputError
from ..typing import DistributionLike, InputsLike, ParametersLike

_TURN = 2 * math.pi
_STREAM_LENGTH = 1 << 48
SAMPLES, PAIR_PARTNERS, RANK_SEARCH, SHIFTS, BLAME, DATA = range(6)  # the streams of a Sampler
_LARGEST_BOUND = 1e15
"""Beyond this, neighbouring doubles are a good part of a turn apart."""


@kernel
def _fill(
    rows: np.ndarray, start: int, keys: np.ndarray, low: np.ndarray, span: np.ndarray
) -> None:
    """SplitMix64 as a counter-based generator, with one key per column."""
    for row in range(len(rows)):
        counter = np.uint64(start + row) * STEP
        for column in range(len(keys)):
            bits = scramble(keys[column] + counter) >> np.uint64(12)
            rows[row, column] = low[column] + span[column] * ((np.int64(bits) + 0.5) * 2.0**-52)


class Sampler:
    """Draws rows of parameter values: uniform on [0, 2π), unless `distribution` says otherwise.

    `distribution` maps a Parameter, a vector or a tuple of them to a number, a `(low, high)` tuple,
    a SciPy distribution, or an array of data rows, from which whole rows are drawn.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        distribution: DistributionLike | None = None,
        seed: int | None = None,
    ) -> None:
        self.seed = resolve_seed(seed)
        self._key_names = [parameter.name for parameter in parameters]
        self._low, self._span = np.zeros(len(parameters)), np.full(len(parameters), _TURN)
        self._transforms: list[tuple[list[int], Callable[[np.ndarray], np.ndarray]]] = []
        self._data_sets: list[tuple[list[int], int]] = []
        self.description = self._read(
            parameters, read_roles(parameters, None, None, distribution)[1]
        )
        self.is_uniform = np.abs(self._span - _TURN) < 1e-12
        """Whether each column is uniform over one whole turn."""
        digests = (
            hashlib.blake2b(f"{self.seed}:{name}".encode(), digest_size=8).digest()
            for name in self._key_names
        )
        self._keys = np.frombuffer(bytearray().join(digests), "<u8")

    def rows(self, start: int, stop: int, stream: int = SAMPLES) -> np.ndarray:
        """Return samples `start` to `stop` of one of many independent streams."""
        rows = np.empty((stop - start, len(self._keys)))
        _fill(rows, start + stream * _STREAM_LENGTH, self._keys, self._low, self._span)
        return self._transformed(rows)

    def data_columns(self) -> np.ndarray:
        """Return the columns that are drawn from data rows."""
        return np.array(sorted(c for columns, _ in self._data_sets for c in columns), np.intp)

    def varying_columns(self) -> np.ndarray:
        return np.flatnonzero(self._span)

    def data_set(self, columns: np.ndarray, fewest: int) -> np.ndarray:
        """Return values for these columns that hold each of their data rows, in a random order.

        Unless all come from one array, there are at least `fewest` of them.
        """
        wanted = set(columns.tolist())
        sets = [(own, size) for own, size in self._data_sets if wanted.intersection(own)]
        count = max((size for _, size in sets), default=1)
        if not (sets and wanted.issubset(sets[0][0])):
            count *= -(-fewest // count)
        rows = np.empty((count, len(self._keys)))
        _fill(rows, DATA * _STREAM_LENGTH, self._keys, self._low, self._span)
        for own, size in sets:
            order = np.argsort(rows[:, own[0]], kind="stable")
            rows[:, own] = (order[:, None] % size + 0.5) / size
        return self._transformed(rows)[:, columns]

    def _transformed(self, rows: np.ndarray) -> np.ndarray:
        for columns, transform in self._transforms:
            rows[:, columns] = transform(rows[:, columns])
        return rows

    def _read(
        self, parameters: Sequence[Parameter], distribution: Mapping[ParametersLike, object]
    ) -> str:
        column_of = {p: column for column, p in enumerate(parameters)} if distribution else {}
        names, seen, parts = set(self._key_names), set(), []
        for key, source in distribution.items():
            members = parameter_list(key, "distribution")
            # A transpiler may have removed some of a group.
            present = [k for k, parameter in enumerate(members) if parameter in column_of]
            for parameter in members:
                if parameter not in column_of and (not present or parameter.name in names):
                    raise unknown_parameter(parameter, parameters, "distribution")
                if parameter in seen:
                    raise InputError(f"distribution names {parameter.name!r} twice.")
                seen.add(parameter)
            if members:
                label = members[0].name + (f" … {members[-1].name}" if members[1:] else "")
                columns = [column_of[members[k]] for k in present]
                parts.append(f"{label} {self._assign(label, members, present, columns, source)}")
        if not parts:
            return "uniform angles"
        return ", ".join(parts if seen.issuperset(parameters) else [*parts, "the rest uniform"])

    def _assign(
        self,
        label: str,
        members: list[Parameter],
        present: list[int],
        columns: list[int],
        source: object,
    ) -> str:
        what = f"The distribution of {label}"
        self._span[columns] = 1.0
        if inverse := getattr(source, "ppf", None) or getattr(source, "icdf", None):
            self._transforms.append(
                (columns, _checked_inverse(inverse, what, len(members), present))
            )
            return f"from {getattr(getattr(source, 'dist', None), 'name', type(source).__name__)}"
        array = check_array(what, source)
        if array.ndim == 0:
            self._low[columns], self._span[columns] = array, 0.0
            return f"fixed at {array:.4g}"
        if isinstance(source, tuple):
            if array.shape != (2,) or array[0] > array[1]:
                raise InputError(f"{what} must be (low, high) with low ≤ high, not {source}.")
            if abs(array).max() > _LARGEST_BOUND:
                raise InputError(f"{what} must lie within ±{_LARGEST_BOUND:.0e}, not {source}.")
            self._low[columns], self._span[columns] = array[0], array[1] - array[0]
            return f"uniform on [{array[0]:.4g}, {array[1]:.4g})"
        data = array[:, None] if array.ndim == len(members) == 1 else array
        if data.ndim != 2 or data.shape[1] != len(members) or not len(data):
            raise InputError(
                f"{what} has the shape {array.shape}, but data rows need (rows, {len(members)}). "
                "A range must be a tuple."
            )
        for column in columns:  # One key for the group, so that its values come from one row.
            self._key_names[column] = min(parameter.name for parameter in members)
        self._data_sets.append((columns, len(data)))
        self._transforms.append((columns, lambda u: data[(u * len(data)).astype(int), present]))
        return f"from {len(data)} data rows"


def sampled_program(
    circuit: QuantumCircuit | Program,
    wrt: ParametersLike | None,
    inputs: InputsLike | None,
    distribution: DistributionLike | None,
    seed: int | None,
) -> tuple[Program, np.ndarray, Sampler]:
    """Read the arguments that every measure takes: the program, its trainable columns, samples."""
    wrt = None if wrt is None else parameter_list(wrt, "wrt")
    program = as_program(circuit, wrt)
    roles = read_roles(program.parameters, wrt, inputs, distribution)
    columns = parameter_columns(program.parameters, roles.wrt)
    return program, columns, Sampler(program.parameters, roles.distribution, seed)


def _checked_inverse(
    inverse: Callable[[np.ndarray], ArrayLike], what: str, width: int, present: list[int]
) -> Callable[[np.ndarray], np.ndarray]:
    def transform(uniform: np.ndarray) -> np.ndarray:
        # The whole group, since a distribution may hold one location or scale per member.
        whole = np.full((len(uniform), width), 0.5)
        whole[:, present] = uniform
        try:
            return check_array("its samples", inverse(whole))[:, present]
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} cannot be sampled: {error}") from error

    transform(np.full((1, len(present)), 0.5))
    return transform
