"""The map from Parameter values to rotation angles, and its derivatives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression, ParameterVector

from .._util.jit import kernel
from .._util.limits import require_memory
from ..errors import InputError
from .expressions import Expression
from .late_gates import Branching, BranchingSum

SymbolicAngle: TypeAlias = ParameterExpression | BranchingSum
Source: TypeAlias = Expression | Branching
Terms = tuple[tuple[int, float], ...]
"""(source, coefficient) pairs. A source is a parameter's column or, past those, an expression."""


class AngleReader:
    """Splits symbolic angles into terms and a constant, collecting the nonlinear expressions."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.columns: Mapping[Parameter, int] = {p: column for column, p in enumerate(parameters)}
        self.expressions: list[Source] = []
        self._sources: dict[Branching, int] = {}
        self._read: dict[ParameterExpression, tuple[Terms, float]] = {}

    def read(self, angle: SymbolicAngle) -> tuple[Terms, float]:
        if isinstance(angle, BranchingSum):
            sources = map(self._branching_source, angle.branchings)
            return tuple(zip(sources, angle.weights.tolist(), strict=True)), 0.0
        if isinstance(angle, Parameter):
            return ((self.columns[angle], 1.0),), 0.0
        if angle not in self._read:
            self._read[angle] = self._read_affine(angle) or self._read_nonlinear(angle)
        return self._read[angle]

    def _branching_source(self, branching: Branching) -> int:
        if branching not in self._sources:
            self._sources[branching] = len(self.columns) + len(self.expressions)
            self.expressions.append(branching.on(self.columns))
        return self._sources[branching]

    def _read_affine(self, angle: ParameterExpression) -> tuple[Terms, float] | None:
        parameters = angle.parameters
        try:
            slopes = [(self.columns[p], float(angle.gradient(p))) for p in parameters]
            constant = float(angle.bind_all(dict.fromkeys(parameters, 0.0)))
        except (TypeError, RuntimeError, ZeroDivisionError):
            return None
        if not math.isfinite(constant + sum(slope for _, slope in slopes)):
            return None
        return tuple(sorted(term for term in slopes if term[1])), constant

    def _read_nonlinear(self, angle: ParameterExpression) -> tuple[Terms, float]:
        expression = Expression(angle, self.columns)
        self.expressions.append(expression)
        return ((len(self.columns) + len(self.expressions) - 1, 1.0),), 0.0

    def quarter_turns(self, terms: Terms) -> float:
        """Return the multiple of π/2 nearest to a nonlinear angle at a fixed point.

        Taking it out gives f and f + π, as a transpiler writes it, the same rotation.
        """
        source, coefficient = terms[0]
        if source < len(self.columns):
            return 0.0
        point = 0.3 + 0.2 * np.sin(np.arange(1.0, len(self.columns) + 1))[None]
        value = coefficient * self.expressions[source - len(self.columns)].evaluate(point)[0].real
        return round(value[0] / (math.pi / 2)) * math.pi / 2 if abs(value[0]) < 1e3 else 0.0


@kernel
def _add_scaled_columns(
    target: np.ndarray, to: np.ndarray, source: np.ndarray, of: np.ndarray, scale: np.ndarray
) -> None:
    for row in range(len(target)):
        for term in range(len(scale)):
            target[row, to[term]] += scale[term] * source[row, of[term]]


@dataclass(frozen=True)
class AngleMap:
    """Angle k is `offsets[k]` plus the sum over `terms[k]` of coefficient × source."""

    num_parameters: int
    terms: Sequence[Terms]
    offsets: np.ndarray
    expressions: Sequence[Source] = ()

    @classmethod
    def of(cls, angles: Iterable[SymbolicAngle], parameters: Sequence[Parameter]) -> AngleMap:
        reader = AngleReader(parameters)
        read = [reader.read(angle) for angle in angles]
        offsets = np.array([offset for _, offset in read])
        return cls(len(parameters), [terms for terms, _ in read], offsets, reader.expressions)

    @cached_property
    def own_parameters(self) -> tuple[Parameter, ...]:
        """One Parameter for each angle: the shift rule holds for these, shared or not."""
        return tuple(ParameterVector("angle", len(self.terms)))

    def jacobian(self, row: np.ndarray) -> np.ndarray:
        """Return ∂angle/∂parameter at one row, as (angles, parameters)."""
        return self.jacobians(row[None], range(self.num_parameters))[0]

    def jacobians(self, rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        """Return ∂angle/∂parameter for these parameters, as (rows, angles, columns)."""
        place = {column: index for index, column in enumerate(columns)}
        pairs = [(k, c) for k in range(len(self.terms)) for c in self.columns(k) if c in place]
        positions, own = np.array(pairs, np.int64).reshape(-1, 2).T
        require_memory(8 * len(rows) * len(self.terms) * len(place), "The angles' Jacobian")
        jacobians = np.zeros((len(rows), len(self.terms), len(place)))
        jacobians[:, positions, [place[c] for _, c in pairs]] = self.slopes(rows, positions, own)
        return jacobians

    def curvature(self, rows: np.ndarray, by_angle: np.ndarray) -> np.ndarray:
        """Return the Hessian of Σ by_angle · angles, as (rows, parameters, parameters)."""
        by_source = self._by_source(by_angle)
        hessians = np.zeros((self.num_parameters, self.num_parameters, len(rows)))
        for source, expression in self._used_expressions.items():
            own = np.ix_(expression.columns, expression.columns)
            hessians[own] += _real_part(expression, rows, 2) * by_source[:, source]
        return hessians.transpose(2, 0, 1)

    def select(self, positions: Sequence[int]) -> AngleMap:
        terms = [self.terms[k] for k in positions]
        return AngleMap(self.num_parameters, terms, self.offsets[list(positions)], self.expressions)

    def columns(self, position: int) -> list[int]:
        """Return the parameters that one angle depends on."""
        first = self.num_parameters
        columns: dict[int, None] = {}
        for source, _ in self.terms[position]:
            own = [source] if source < first else self.expressions[source - first].columns
            columns.update(dict.fromkeys(own))
        return list(columns)

    @cached_property
    def _entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rotation, source and coefficient of every term."""
        table = [(k, *term) for k, terms in enumerate(self.terms) for term in terms]
        rotation, source, coefficient = np.array(table, dtype=float).reshape(-1, 3).T
        return rotation.astype(np.int64), source.astype(np.int64), coefficient.copy()

    @cached_property
    def _used_expressions(self) -> dict[int, Source]:
        sources = {source for terms in self.terms for source, _ in terms}
        first = self.num_parameters
        return {s: self.expressions[s - first] for s in sorted(sources) if s >= first}

    @cached_property
    def _families(self) -> list[_Family]:
        """A feature map repeats one expression on many parameters, which NumPy takes at once."""
        alike: dict[object, dict[int, Source]] = {}
        for source, expression in self._used_expressions.items():
            form = expression.form if isinstance(expression, Expression) else source
            alike.setdefault(form, {})[source] = expression
        return [_Family(members) for members in alike.values()]

    @property
    def is_affine(self) -> bool:
        return not self._used_expressions

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        """Return the angles (rows, rotations)."""
        if self._used_expressions:
            sources = np.zeros((len(rows), self.num_parameters + len(self.expressions)))
            sources[:, : self.num_parameters] = rows
            for family in self._families:
                sources[:, family.sources] = family.evaluate(rows, 0)
        elif not (sources := np.ascontiguousarray(rows, np.float64)).flags.writeable:
            sources = sources.copy()
        angles = np.empty((len(rows), len(self.offsets)))
        angles[:] = self.offsets
        rotation, source_index, coefficient = self._entries
        _add_scaled_columns(angles, rotation, sources, source_index, coefficient)
        return angles

    def pull_back(self, rows: np.ndarray, by_angle: np.ndarray) -> np.ndarray:
        """Turn a gradient by the angles into one by the parameters."""
        by_source = self._by_source(by_angle)
        for family in self._families:
            parts = family.evaluate(rows, 1) * by_source[:, family.sources]
            each, ones = np.arange(len(family.sources)), np.ones(len(family.sources))
            for columns, part in zip(family.columns.T, parts, strict=True):
                _add_scaled_columns(by_source, columns.copy(), part.copy(), each, ones)
        return by_source[:, : self.num_parameters]

    def _by_source(self, by_angle: np.ndarray) -> np.ndarray:
        by_source = np.zeros((len(by_angle), self.num_parameters + len(self.expressions)))
        rotation, source_index, coefficient = self._entries
        _add_scaled_columns(by_source, source_index, by_angle, rotation, coefficient)
        return by_source

    def slopes(self, rows: np.ndarray, positions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return ∂angle/∂parameter for the given pairs, as (rows, pairs)."""
        slopes = np.zeros((len(rows), len(positions)))
        gradients = {s: _real_part(e, rows, 1) for s, e in self._used_expressions.items()}
        for pair, (k, column) in enumerate(zip(positions.tolist(), columns.tolist(), strict=True)):
            for source, coefficient in self.terms[k]:
                if source == column:
                    slopes[:, pair] = coefficient
                elif source in gradients:
                    place = self._used_expressions[source].columns.index(column)
                    slopes[:, pair] += coefficient * gradients[source][place]
        return slopes

    def pull_back_slopes(
        self, rows: np.ndarray, positions: np.ndarray, columns: np.ndarray, by_slope: np.ndarray
    ) -> np.ndarray:
        """Turn a gradient by `slopes(rows, positions, columns)` into one by the parameters."""
        gradient = np.zeros((len(rows), self.num_parameters))
        hessians = {s: _real_part(e, rows, 2) for s, e in self._used_expressions.items()}
        for pair, (k, column) in enumerate(zip(positions.tolist(), columns.tolist(), strict=True)):
            for source, coefficient in self.terms[k]:
                if source in hessians:
                    touched = self._used_expressions[source].columns
                    curvature = hessians[source][touched.index(column)]
                    gradient[:, touched] += (coefficient * by_slope[:, pair] * curvature).T
        return gradient


class _Family:
    """Expressions of one form, or a single source of another kind."""

    def __init__(self, members: dict[int, Source]) -> None:
        self._members = list(members.values())
        self.sources = np.array(list(members))
        self.columns = np.array([member.columns for member in self._members], np.int64)

    def evaluate(self, rows: np.ndarray, order: int) -> np.ndarray:
        """Return the values (rows, members), or the slopes (parameters of one, rows, members)."""
        if isinstance(first := self._members[0], Expression):
            own = rows.take(self.columns.T, axis=1).transpose(1, 0, 2)
            part = first.evaluate_own(own.reshape(len(own), -1).T, order)[order]
            if _is_real(part).all():
                return part.real.reshape(*part.shape[:-1], len(rows), len(self._members))
        # One by one, which also names a member that has no real value.
        return np.stack([_real_part(member, rows, order) for member in self._members], axis=-1)


def _is_real(part: np.ndarray) -> np.ndarray:
    if not np.iscomplexobj(part):
        return np.isfinite(part)
    return np.isfinite(part) & (np.abs(part.imag) <= 1e-12 * (1 + np.abs(part.real)))


def _real_part(expression: Source, rows: np.ndarray, order: int) -> np.ndarray:
    part = expression.evaluate(rows, order)[order]
    valid = _is_real(part)
    if not valid.all():
        row = rows[np.argwhere(~valid)[0][-1], expression.columns]
        what = "derivative" if order else "value"
        raise InputError(
            f"The angle {expression.text} has no finite real {what} at {row.tolist()}. "
            "Keep the values or the distribution inside its domain."
        )
    return part.real
