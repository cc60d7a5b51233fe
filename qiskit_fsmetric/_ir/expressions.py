"""Values and derivatives of a ParameterExpression on many rows at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from .._compat import postfix

_Function = Callable[[np.ndarray], np.ndarray]

# Each function with its first and second derivative.
_FUNCTIONS: dict[str, tuple[_Function, _Function, _Function]] = {
    "sin": (np.sin, np.cos, lambda u: -np.sin(u)),
    "cos": (np.cos, lambda u: -np.sin(u), lambda u: -np.cos(u)),
    "tan": (np.tan, lambda u: np.cos(u) ** -2, lambda u: 2 * np.tan(u) * np.cos(u) ** -2),
    "arcsin": (np.arcsin, lambda u: (1 - u * u) ** -0.5, lambda u: u * (1 - u * u) ** -1.5),
    "arccos": (np.arccos, lambda u: -((1 - u * u) ** -0.5), lambda u: -u * (1 - u * u) ** -1.5),
    "arctan": (np.arctan, lambda u: 1 / (1 + u * u), lambda u: -2 * u / (1 + u * u) ** 2),
    "exp": (np.exp, np.exp, np.exp),
    "log": (np.log, lambda u: 1 / u, lambda u: -1 / (u * u)),
    "sign": (np.sign, np.zeros_like, np.zeros_like),
    "abs": (np.abs, np.sign, np.zeros_like),
}


@dataclass(slots=True)
class Jet:
    """A value (rows,) with its gradient (k, rows) and Hessian (k, k, rows), as far as asked for."""

    parts: list[np.ndarray]

    def __add__(self, other: Jet | complex) -> Jet:
        if isinstance(other, Jet):
            return Jet([a + b for a, b in zip(self.parts, other.parts, strict=True)])
        return Jet([self.parts[0] + other, *self.parts[1:]])

    def __mul__(self, other: Jet | complex) -> Jet:
        if not isinstance(other, Jet):
            return Jet([part * other for part in self.parts])
        u, v = self.parts, other.parts
        parts = [u[0] * v[0], *(a * v[0] + b * u[0] for a, b in zip(u[1:], v[1:], strict=True))]
        if len(parts) > 2:
            parts[2] = parts[2] + u[1][:, None] * v[1] + v[1][:, None] * u[1]
        return Jet(parts)

    def __pow__(self, power: Jet | complex) -> Jet:
        if isinstance(power, Jet):
            return (self.apply("log") * power).apply("exp")
        # The guards keep 0·∞ out of the derivatives of u⁰ and u¹ at u = 0.
        return self._chain(
            lambda u: u**power,
            lambda u: power * u ** (power - 1 if power else 0),
            lambda u: power * (power - 1) * u ** (0 if power in (0, 1) else power - 2),
        )

    def __rpow__(self, base: complex) -> Jet:
        return (self * np.log(base)).apply("exp")

    __radd__ = __add__
    __rmul__ = __mul__

    def apply(self, name: str) -> Jet:
        if name == "conjugate":
            return Jet([part.conj() for part in self.parts])
        if name == "abs" and np.iscomplexobj(self.parts[0]):
            return (self * self.apply("conjugate")) ** 0.5
        return self._chain(*_FUNCTIONS[name])

    def _chain(self, function: _Function, first: _Function, second: _Function) -> Jet:
        u, *derivatives = self.parts
        parts = [function(u), *(first(u) * part for part in derivatives)]
        if len(parts) > 2:
            parts[2] = parts[2] + second(u) * derivatives[0][:, None] * derivatives[0]
        return Jet(parts)


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "__add__": lambda a, b: a + b,
    "__mul__": lambda a, b: a * b,
    "__sub__": lambda a, b: a + b * -1.0,
    "__rsub__": lambda a, b: b + a * -1.0,
    "__truediv__": lambda a, b: a * b**-1.0,
    "__rtruediv__": lambda a, b: b * a**-1.0,
    "__pow__": lambda a, b: a**b,
    "__rpow__": lambda a, b: b**a,
}


class Expression:
    """A ParameterExpression, read once into steps that NumPy can run."""

    def __init__(self, expression: ParameterExpression, columns: Mapping[Parameter, int]) -> None:
        self.symbolic = expression
        self.text = str(expression)
        parameters = sorted(expression.parameters, key=columns.__getitem__)
        self.columns = [columns[parameter] for parameter in parameters]
        self._steps: list[tuple[str, Any]] = []
        for operands, method in postfix(expression):
            for operand in operands:
                if isinstance(operand, ParameterExpression):
                    self._steps.append(("parameter", parameters.index(*operand.parameters)))
                else:
                    self._steps.append(("number", operand))
            self._steps.append((method, None))
        self.form = repr(self._steps)
        """The same for expressions that differ only in their parameters."""

    def evaluate(self, rows: np.ndarray, order: int = 0) -> list[np.ndarray]:
        """Return the value and the first `order` derivatives, by the parameters in `columns`."""
        return self.evaluate_own(rows[:, self.columns], order)

    def evaluate_own(self, rows: np.ndarray, order: int) -> list[np.ndarray]:
        """Do the same for rows that hold only this expression's parameters."""
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for name, operand in self._steps:
                if name == "parameter":
                    stack.append(self._variable(rows, operand, order))
                elif name == "number":
                    stack.append(np.asarray(operand + 0.0)[()])
                elif name in _OPERATORS:
                    right = stack.pop()
                    stack.append(_OPERATORS[name](stack.pop(), right))
                elif isinstance(top := stack.pop(), Jet):
                    stack.append(top.apply(name))
                else:
                    stack.append(Jet([top]).apply(name).parts[0])
        return stack[-1].parts

    def _variable(self, rows: np.ndarray, position: int, order: int) -> Jet:
        count = len(self.columns)
        derivatives = [np.zeros((count,) * k + (len(rows),)) for k in range(1, order + 1)]
        if order:
            derivatives[0][position] = 1.0
        return Jet([rows[:, position], *derivatives])
