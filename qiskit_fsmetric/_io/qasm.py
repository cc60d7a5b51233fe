"""Reading OpenQASM 2 and 3 through Qiskit's and the reference implementation's parsers."""

import contextlib
import re
from pathlib import Path

import antlr4
from antlr4.error.Errors import ParseCancellationException
from openqasm3 import ast, parser
from qiskit import QuantumCircuit, qasm2

from ..errors import InputError, LimitError
from .qasm_converter import Converter, StatementError

MAX_SYMBOLIC_MIB = 1
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# What a word processor or a web page makes of quotes, signs and spaces.
_PLAIN = str.maketrans("“”−\xa0", '""- ')


def read_qasm(text: str, folder: Path) -> QuantumCircuit:
    """Return the circuit. An OpenQASM 2 program may include files from `folder`."""
    text = text.translate(_PLAIN)
    code = _COMMENT.sub("", text)
    if not code.strip():
        raise InputError("it is empty.")
    is_version_2 = bool(re.match(r"\s*OPENQASM\s+2", code)) or "qelib1.inc" in code
    objection = ""
    if is_version_2:
        try:
            return qasm2.loads(
                text, include_path=[folder], custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS
            )
        except qasm2.QASM2ParseError as error:
            # Symbols and other tools' gates need the later grammar, which contains this one.
            text, objection = text.replace("^", "**"), f" As OpenQASM 2: {error.message}."
    if len(code) > MAX_SYMBOLIC_MIB * 2**20:
        raise LimitError(
            f"it is larger than the limit of {MAX_SYMBOLIC_MIB} MiB for OpenQASM 3 and for "
            f"symbolic angles. Save the circuit as QPY.{objection}"
        )
    program = _parse(text)
    try:
        return Converter(free_symbols=is_version_2).convert(program).circuit
    except StatementError as error:
        statement = text.split("\n")[error.line - 1].strip()[:60]
        raise InputError(
            f"line {error.line}, {statement!r}, is unsupported: {str(error).rstrip('.')}."
        ) from error


class _Refuse(antlr4.error.ErrorListener.ErrorListener):
    def syntaxError(
        self, _: object, __: object, line: int, ___: int, text: str, *rest: object
    ) -> None:
        raise InputError(f"it is not QPY or valid OpenQASM: line {line}: {text[:120]}.")


def _parse(text: str) -> ast.Program:
    """`openqasm3.parse`, by ANTLR's two stages: the first is much faster, and seldom gives up."""
    lexer = parser.qasm3Lexer(antlr4.InputStream(text))
    tokens = antlr4.CommonTokenStream(lexer)
    quick, full = parser.qasm3Parser(tokens), parser.qasm3Parser(tokens)
    for recogniser in (lexer, quick, full):
        recogniser.removeErrorListeners()
    for recogniser in (lexer, full):
        recogniser.addErrorListener(_Refuse())
    quick._interp.predictionMode = antlr4.PredictionMode.SLL
    quick._errHandler = antlr4.BailErrorStrategy()
    tree = None
    with contextlib.suppress(ParseCancellationException):
        tree = quick.program()
    if tree is None:
        tokens.seek(0)
        tree = full.program()
    try:
        return parser.QASMNodeVisitor().visitProgram(tree)
    except parser.QASM3ParsingError as error:
        raise InputError(f"it is not valid OpenQASM: {error}.") from error
