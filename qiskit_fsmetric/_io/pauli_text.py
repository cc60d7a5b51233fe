"""Terms of an observable from text: sums, OpenFermion's form, and labels with coefficients."""

import cmath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import InputError

_REAL = r"(?:\d+\.?\d*|\.\d+)(?:[ED][+-]?\d+)?"
_BRACKETED = rf"\(\s*[+-]?{_REAL}J?\s*(?:[+-]\s*{_REAL}J\s*)?\)"
_COEFFICIENT = rf"{_BRACKETED}|{_REAL}J?"
_FACTOR = r"[IXYZ](?:_?\d+|\(\d+\))"
_PAULI = rf"{_FACTOR}(?:[ *@]*{_FACTOR})*|[IXYZ]+"
_TERM = re.compile(
    rf"""\s* (?P<signs>(?:[+-]\s*)*) (?P<number>{_COEFFICIENT})? (?:\s*\*)? \s*
    (?: \[\s*(?P<listed>(?:{_FACTOR}\s*)*)\] | \((?P<grouped>{_PAULI})\) | (?P<pauli>{_PAULI}) )?
    \s* (?=[+-]|\Z)""",
    re.VERBOSE,
)
# Where no comma parts the cells, one may be the decimal mark. A spreadsheet's (1.5) is negative.
_CELL = rf"[+-]?(?:\d+,\d+(?:E[+-]?\d+)?|{_REAL}(?:J|[+-]{_REAL}J)?|(?=.*J|\(-){_BRACKETED})"
_GAP = r"""\s*["']?(?:\s*[;:|\t]\s*| +|\s*,\s*(?=["']|[^,]*,*\Z))["']?"""
_PAIRS = [
    re.compile(rf"""["']?{first}{_GAP}{second}["']?[\s,;|]*""")
    for first, second in [
        (rf"""(?:\d+["']?[,;\t]["']?)?(?P<pauli>{_PAULI})""", f"(?P<number>{_CELL})"),
        (f"(?P<number>{_CELL})", f"(?P<pauli>{_PAULI})"),
    ]
]
EXAMPLES = 'Write a sum such as "Z0 Z1 - 0.5 X2", or labels such as "IZZ".'


class Term(NamedTuple):
    letters: str
    qubits: list[int]
    coefficient: complex
    is_label: bool = False
    """Whether it has a letter for every qubit, and so states their number."""


def plain(text: str) -> str:
    """Return the text in capitals, with the signs and spaces of a keyboard."""
    return text.upper().translate(str.maketrans("−–·×⊗\xa0", "--*** "))


def sum_terms(text: str) -> Iterator[Term]:
    """Read "Z0 Z1 - 0.5*X2", "IZZ + 2 XII" or "(0.17+0j) [X0 Y1] + 0.3 []"."""
    source, position = plain(text), 0
    while True:
        term = _TERM.match(source, position)
        paulis = (
            [p for p in term.group("listed", "grouped", "pauli") if p is not None] if term else []
        )
        if not term or not (paulis or term["number"]):
            shown = text[position : position + 30].strip()
            raise InputError(f"Cannot read the observable at {shown!r}. {EXAMPLES}")
        sign = (-1) ** term["signs"].count("-")
        yield pauli_term("".join(paulis), sign * coefficient(term["number"] or "1"))
        if (position := term.end()) == len(source):
            return


def line_terms(line: str) -> list[Term]:
    """Read a label and its coefficient, in either order, or else a sum."""
    for pattern in _PAIRS:
        if pair := pattern.fullmatch(plain(line)):
            return [pauli_term(pair["pauli"], coefficient(pair["number"].replace(",", ".")))]
    return list(sum_terms(line))


def pauli_term(pauli: str, factor: complex) -> Term:
    """Read "X0 Y1", or a Qiskit label, in which qubit 0 comes last."""
    pauli = plain(pauli).strip()
    if pauli and not re.fullmatch(_PAULI, pauli):
        raise InputError(f"{pauli[:40]!r} is no Pauli string. {EXAMPLES}")
    if pauli.isalpha():
        return Term(pauli[::-1], list(range(len(pauli))), factor, is_label=True)
    letters = "".join(re.findall("[IXYZ]", pauli))
    qubits = [int(index[:20]) for index in re.findall(r"\d+", pauli)]
    if len(set(qubits)) < len(qubits):
        raise InputError(f"The term {pauli} names a qubit twice. Is a + missing?")
    return Term(letters, qubits, factor)


def coefficient(text: str) -> complex:
    """Read a finite number, as Python or Fortran prints it."""
    number = "".join(plain(text).split()).replace("D", "E")
    try:
        value = -complex(number[1:]) if number.startswith("-(") else complex(number.lstrip("+"))
    except ValueError:
        raise InputError(f"The coefficient {text[:40]!r} is not a number.") from None
    if not cmath.isfinite(value):
        raise InputError(f"The coefficient {text[:40]} is not finite.")
    return value
