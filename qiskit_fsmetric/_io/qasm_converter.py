"""Qiskit's converter from an OpenQASM syntax tree, taught what real exports contain.

This is the one file that overrides methods of qiskit-qasm3-import. tests/io/test_circuit_files.py
fails if one of them moves.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from openqasm3 import ast
from qiskit.circuit import Parameter, ParameterExpression
from qiskit_qasm3_import import ConversionError, types
from qiskit_qasm3_import.converter import ConvertVisitor, GateBuilder
from qiskit_qasm3_import.data import Scope, Symbol
from qiskit_qasm3_import.state import State

from .qasm_gates import KNOWN_GATES, KNOWN_INCLUDES, Angle

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}
# NumPy calls the method of the same name on a ParameterExpression.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "exp", "log")},
    **{f"{arc}{f}": getattr(np, f"arc{f}") for arc in ("a", "arc") for f in ("sin", "cos", "tan")},
    "ln": np.log,
    "abs": abs,
    "sqrt": lambda value: value**0.5,
    "pow": operator.pow,
}


class StatementError(Exception):
    """A statement that was parsed, and could not be converted."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line = line


class Converter(ConvertVisitor):
    """With `free_symbols`, a name that is never declared is a Parameter, as pytket writes them."""

    def __init__(self, *, free_symbols: bool) -> None:
        super().__init__()
        self._free: dict[str, Parameter] | None = {} if free_symbols else None

    def visit(self, node: ast.QASMNode, context: State | None = None) -> State:
        try:
            return super().visit(node, context)
        except StatementError:
            raise
        except Exception as error:  # The converter assumes a valid program, and checks little.
            reason = str(getattr(error, "message", error))
            place = node.span.start_line if node.span else 1
            raise StatementError(place, reason.lstrip("0123456789,").removeprefix(": ")) from error

    def visit_Include(self, node: ast.Include, context: State) -> State:
        if node.filename not in KNOWN_INCLUDES:
            raise ConversionError("it includes a file; paste that file's gates in its place")
        return context

    def visit_Pragma(self, node: ast.Pragma, context: State) -> State:
        # Others, such as Braket's unitary and noise, act on the state.
        if node.command.split()[:2] not in (["braket", "result"], ["braket", "verbatim"]):
            raise ConversionError("this pragma may change the circuit")
        return context

    def visit_ConstantDeclaration(self, node: ast.ConstantDeclaration, context: State) -> State:
        value: Angle
        kind: types.Type
        if isinstance(node.type, ast.IntType | ast.UintType):
            value, kind = self._resolve_constant_int(node.init_expression, context), types.Int(True)
        else:
            value, kind = self._resolve_angle(node.init_expression, context), types.Float(True)
        context.symbol_table.insert(Symbol(node.identifier.name, value, kind, context.scope, node))
        return context

    def visit_QuantumGate(self, node: ast.QuantumGate, context: State) -> State:
        name = node.name.name
        if name in KNOWN_GATES and name not in context.symbol_table:
            build, num_angles, num_qubits = KNOWN_GATES[name]
            kind = types.Gate(num_angles, num_qubits)
            context.symbol_table.insert(Symbol(name, build, kind, Scope.GLOBAL, node))
        return super().visit_QuantumGate(node, context)

    def _define_gate(
        self, name: str, builder: Any, angles: int, qubits: int, node: Any, context: State
    ) -> State:
        # The converter would bind a defined gate's arguments in alphabetical order.
        body = builder._definition
        own = [Parameter(f"{name} {position}") for position in range(angles)]
        declared = [body.get_parameter(argument.name) for argument in node.arguments]
        body = body.assign_parameters(dict(zip(declared, own, strict=True)))
        builder = GateBuilder(name, body, own)
        return super()._define_gate(name, builder, angles, qubits, node, context)

    def _resolve_angle(self, node: ast.Expression, context: State) -> Angle:
        """Real arithmetic throughout: the converter's own has no powers, and makes 1/2 zero."""
        match node:
            case ast.BinaryExpression(op=op) if op.name in _OPERATORS:
                function, arguments = _OPERATORS[op.name], [node.lhs, node.rhs]
            case ast.UnaryExpression(op=op) if op.name == "-":
                function, arguments = operator.neg, [node.expression]
            case ast.FunctionCall(name=called) if called.name in _FUNCTIONS:
                function, arguments = _FUNCTIONS[called.name], node.arguments
            case ast.FunctionCall(name=called):
                raise ConversionError(f"the function {called.name} is not supported")
            case ast.Identifier(name=name) if name not in context.symbol_table:
                if name.casefold() == "pi":
                    return np.pi
                if self._free is None or context.scope is Scope.GATE:
                    raise ConversionError(f"{name!r} is not declared")
                return self._free.setdefault(name, Parameter(name))
            case _:
                value = super()._resolve_angle(node, context)
                return value if isinstance(value, ParameterExpression) else float(value)
        with np.errstate(all="raise"):
            return function(*(self._resolve_angle(argument, context) for argument in arguments))

    def _resolve_constant_float(self, node: ast.Expression, context: State) -> float:
        return float(self._resolve_angle(node, context))
