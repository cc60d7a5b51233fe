"""Reading a sum of Pauli strings from the command line."""

import math
import re

from qiskit.quantum_info import SparsePauliOp

from ..errors import InputError

_FACTOR = re.compile(r"([IXYZ])_?(\d+)")
_TERM = re.compile(
    r"""\s* (?P<signs>(?:[+-]\s*)*)
    (?P<number>(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?)? (?:\s*\*)? \s*
    (?: (?P<factors>(?:[IXYZ]_?\d+(?:[\s*]*(?=[IXYZ]))?)+) | (?P<label>[IXYZ]+) )?
    \s* (?=[+-]|\Z)""",
    re.VERBOSE,
)


def read_observable(text: str, num_qubits: int) -> SparsePauliOp:
    """Parse a sum such as "Z0 Z1 - 0.5*X2", or of Qiskit labels (qubit 0 last) such as "IZZ"."""
    source = text.upper().replace("−", "-")
    terms: list[tuple[str, list[int], float]] = []
    position = 0
    while position < len(source) or not terms:
        term = _TERM.match(source, position)
        if not term or not (term["number"] or term["factors"] or term["label"]):
            raise InputError(
                f"Cannot read the observable at {text[position : position + 30].strip()!r}. "
                'Write a sum such as "Z0 Z1 - 0.5 X2", or labels such as "IZZ".'
            )
        coefficient = float(term["number"] or 1) * (-1) ** term["signs"].count("-")
        if not math.isfinite(coefficient):
            raise InputError(f"The observable's coefficient {term['number']} is not finite.")
        terms.append((*_pauli_string(term, num_qubits), coefficient))
        position = term.end()
    return SparsePauliOp.from_sparse_list(terms, num_qubits)


def _pauli_string(term: re.Match[str], num_qubits: int) -> tuple[str, list[int]]:
    if label := term["label"]:
        if len(label) != num_qubits:
            raise InputError(
                f"The label {label} is for {len(label)} qubits, but the circuit has {num_qubits}. "
                'To name qubits, write for example "Z0 Z1".'
            )
        return label[::-1], list(range(num_qubits))
    factors = _FACTOR.findall(term["factors"] or "")
    qubits = [int(index) for _, index in factors]
    if len(set(qubits)) < len(qubits):
        raise InputError(f"The term {term['factors']} names a qubit twice. Is a + missing?")
    if qubits and max(qubits) >= num_qubits:
        raise InputError(
            f"The observable names qubit {max(qubits)}, "
            f"but the circuit's qubits are 0 to {num_qubits - 1}."
        )
    return "".join(letter for letter, _ in factors), qubits
