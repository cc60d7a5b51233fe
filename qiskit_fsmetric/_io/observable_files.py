"""Reading an observable from a file."""

import re

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from .._util.checks import check_count
from .._util.limits import require_memory
from ..errors import InputError
from ..typing import FilePath
from .edge_lists import edge_list_terms, starts_edge_list
from .pauli_json import json_terms
from .pauli_text import Term, line_terms
from .text import decode, naming, read_bytes

MAX_MIB = 50
# Chemistry codes leave imaginary parts of about this share of the largest coefficient.
ROUNDING = 1e-8
_COMMENT = re.compile(r"(#|//|```).*|^\s*(%.*|c( .*)?$)", re.MULTILINE)


def read_observable(path: FilePath, num_qubits: int | None = None) -> SparsePauliOp:
    """Read a Hamiltonian, or a graph for Max-Cut, from a file. The content shows the format.

    In OpenFermion's and HamLib's text, `0.5 [X0 Y1] +`, and wherever else qubits are numbered,
    qubit i is Qiskit's qubit i. A label such as `ZZI`, in JSON or on a line with its coefficient,
    is Qiskit's: qubit 0 comes last. A list of edges `u v weight` gives Σ weight·(Z_u Z_v − 1)/2,
    whose lowest value is minus the largest cut.

    Args:
        path: A text file of up to 50 MiB.
        num_qubits: The circuit's width. The default is the least that holds every term.

    Returns:
        The observable with real coefficients. Equal terms are added, and none is too small to keep.

    Raises:
        InputError: If a line cannot be read, a term does not fit `num_qubits`, or the operator is
            not Hermitian.
        LimitError: If the file is too large.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("h.txt").write_text("(0.17+0j) [X0 Y1] +\\n-0.5 [Z0]")
        >>> read_observable("h.txt").to_list()
        [('YX', (0.17+0j)), ('IZ', (-0.5+0j))]
    """
    if num_qubits is not None:
        num_qubits = check_count("num_qubits", num_qubits)
    with naming(path):
        content = read_bytes(path, MAX_MIB)
        if content.startswith(b"\x89HDF"):
            raise InputError(
                "it is an HDF5 file. Write the one Hamiltonian that you want from it to a text "
                "file: in HamLib's files, each data set holds that text."
            )
        return observable_of(_terms(_COMMENT.sub("", decode(content)), num_qubits), num_qubits)


def observable_of(terms: list[Term], num_qubits: int | None) -> SparsePauliOp:
    """Add up terms on so many qubits, or on as many as they need."""
    if not terms:
        raise InputError("it holds no term.")
    needed = max(max(term.qubits, default=0) for term in terms) + 1
    width = num_qubits or needed
    for term in terms:
        if term.is_label and len(term.letters) != width:
            whose = "the circuit has" if num_qubits else "other terms need"
            raise InputError(
                f"The label {term.letters[::-1][:40]} is for {len(term.letters)} qubits, but "
                f'{whose} {width}. To name qubits, write for example "Z0 Z1".'
            )
    if needed > width:
        raise InputError(
            f"The observable names qubit {needed - 1}, "
            f"but the circuit's qubits are 0 to {width - 1}."
        )
    require_memory(8 * len(terms) * width, f"An observable on {width:,} qubits")
    listed = SparsePauliOp.from_sparse_list([term[:3] for term in terms], width)
    total = listed.simplify(atol=0, rtol=0)
    worst = np.abs(total.coeffs.imag).argmax()
    if abs(total.coeffs[worst].imag) > ROUNDING * np.abs(listed.coeffs).max():
        raise InputError(
            f"The observable is not Hermitian: {total.paulis[worst]} has the coefficient "
            f"{total.coeffs[worst]}."
        )
    return SparsePauliOp(total.paulis, total.coeffs.real)


def _terms(text: str, num_qubits: int | None) -> list[Term]:
    if re.match(r"\s*(\{|\[(?!\s*[IXYZ]\d))", text):
        return json_terms(text, num_qubits)
    if re.search(r"\[\s*\d+\^", text):
        raise InputError(
            "it holds a fermionic or bosonic operator. Map it to qubits first, as with "
            "OpenFermion's jordan_wigner."
        )
    raw = text.split("\n")
    numbered = enumerate(raw, start=1)
    lines = [(number, line.strip()) for number, line in numbered if line.strip(' \t,;|"')]
    heading = ""
    while lines and _is_heading(lines[0][1]):
        heading = raw[lines.pop(0)[0] - 1]
    if re.match(r'"?(|Unnamed: 0|index|id)"?[,;\t]', heading):
        lines = [(number, re.sub(r'^"?\d+"?[,;\t]', "", line)) for number, line in lines]
    if re.match(r"\W*w(eight)?\W.*\w\W+\w", heading, re.IGNORECASE):
        raise InputError(f"its columns are {heading[:40]!r}. Put the weight after the two nodes.")
    if lines and starts_edge_list(lines[0][1]):
        return edge_list_terms(lines, num_qubits)
    terms, sign = [], ""
    for number, line in lines:
        # A sign at the end of a line belongs to the term on the next.
        body, next_sign = (line[:-1], line[-1]) if line[-1] in "+-" else (line, "")
        try:
            first, *rest = line_terms(re.sub(r"^\w+\s*=\s*", "", body).strip())
        except InputError as error:
            raise InputError(f"line {number}: {error}") from error
        terms += [first._replace(coefficient=-first.coefficient) if sign == "-" else first, *rest]
        sign = next_sign
    if sign:
        raise InputError(f"it ends with {sign!r}, so terms are missing. Was the file cut short?")
    return terms


def _is_heading(line: str) -> bool:
    """Whether the line holds only words, such as "QubitOperator:" or the names of columns."""
    words = re.findall(r"\w+", line)
    if re.search(r"(?<![A-Za-z])\d*\.?\d+[.,]\d|\[", line) or line[0] in "+-(":
        return False
    has_pauli = any(re.fullmatch(r"(?i:[IXYZ]{2,}|([IXYZ]_?\d+)+)|[IXYZ]", word) for word in words)
    spelt_out = sum(bool(re.fullmatch(r"[^\W\d]{3,}\d?|[uvw]", word)) for word in words)
    is_word = bool(re.fullmatch(r"\W*[^\W\dIXYZixyz]{2}[^\W\d]{3,}\W*", line))
    is_edge = starts_edge_list(line)
    return not (has_pauli or is_edge) and (
        spelt_out > 1 or is_word or line.endswith((":", "=", "=;", "=,"))
    )
