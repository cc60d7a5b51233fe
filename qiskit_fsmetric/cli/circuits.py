"""Reading the circuit that a command names."""

import contextlib
import io
import re
from collections.abc import Iterable
from pathlib import Path

from qiskit import qasm2, qasm3, qpy
from qiskit.circuit import Parameter, QuantumCircuit

from .. import ansatz
from .._io.files import write_atomically
from .._io.qpy import read_qpy
from .._util.checks import check_choice
from ..errors import InputError, LimitError

MAX_FILE_BYTES = 256 * 2**20

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def read_circuit(source: str, qubits: int | None = None, reps: int | None = None) -> QuantumCircuit:
    """Return the one circuit of a file, or a family's circuit of the given size."""
    path = Path(source)
    sized = qubits is not None or reps is not None
    if path.exists() and not (sized and source in ansatz.family_names()):
        if sized:
            raise InputError(f"--qubits and --reps are for families, but {source} is a file.")
        circuits = read_circuit_file(path)
        if len(circuits) != 1:
            raise InputError(f"{source} holds {len(circuits)} circuits; expected one.")
        return circuits[0]
    if path.suffix or path.name != source:
        raise InputError(f"The file {source} does not exist.")
    check_choice("file or family", source, ansatz.family_names())
    if qubits is None or reps is None:
        raise InputError(f"The family {source} needs --qubits and --reps.")
    return ansatz.family(source, qubits, reps)


def read_circuit_file(path: Path) -> list[QuantumCircuit]:
    """Return the circuits of a QPY, OpenQASM 2 or OpenQASM 3 file."""
    with path.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise LimitError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    is_qpy = content.startswith(b"QISKIT")
    try:
        # The OpenQASM 3 parser prints the errors that it also raises.
        with contextlib.redirect_stderr(io.StringIO()):
            return read_qpy(content) if is_qpy else [_parse_qasm(content, path)]
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic of Qiskit's Rust readers is no Exception.
        kind = "a complete QPY file" if is_qpy else "QPY or valid OpenQASM"
        raise InputError(f"{path} is not {kind}: {_cause(error)[:200]}") from error


def _parse_qasm(content: bytes, path: Path) -> QuantumCircuit:
    text = content.decode("utf-8-sig")
    code = _COMMENT.sub("", text)
    if not code.strip():
        raise ValueError("it is empty")
    if re.match(r"\s*OPENQASM\s+2", code) or "qelib1.inc" in code:
        circuit = qasm2.loads(
            text, include_path=[path.parent], custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS
        )
    else:
        circuit = qasm3.loads(text)
    circuit.name = path.stem
    return circuit


def _cause(error: BaseException) -> str:
    """Prefer the offending token, which the OpenQASM 3 parser leaves out of its message."""
    details = getattr(error.__cause__, "args", None) or [None]
    token = getattr(details[0], "offendingToken", None)
    if token:
        return f"unexpected {token.text!r} in line {token.line}"
    # The QPY reader appends a coloured backtrace, as escaped text.
    return str(error).partition(": \\n")[0].strip('"')


def write_circuit(path: Path, circuit: QuantumCircuit) -> None:
    """Write a circuit as QPY, in one step."""
    content = io.BytesIO()
    qpy.dump(circuit, content)
    write_atomically(path, content.getvalue())


def find_parameters(circuit: QuantumCircuit, names: Iterable[str]) -> list[Parameter]:
    """Return the Parameters that have one of the names or belong to a vector of that name.

    OpenQASM 3 has no vectors, and Qiskit writes x[10] there as _x_10_. Both count as part of x,
    and come in the order of their indices. A name may be a comma-separated list.
    """
    groups: dict[str, list[tuple[int, Parameter]]] = {}
    for parameter in circuit.parameters:
        element = re.fullmatch(r"(.+)\[(\d+)\]", parameter.name) or re.fullmatch(
            r"_(.+)_(\d+)_", parameter.name
        )
        vector, index = (element[1], int(element[2])) if element else (parameter.name, 0)
        groups.setdefault(vector, []).append((index, parameter))
    by_name = {parameter.name: parameter for parameter in circuit.parameters}
    found: list[Parameter] = []
    for name in (part.strip() for listing in names for part in listing.split(",")):
        if name in by_name:
            found.append(by_name[name])
        else:
            members = groups[check_choice("parameter", name, groups)]
            found.extend(parameter for _, parameter in sorted(members, key=lambda pair: pair[0]))
    return list(dict.fromkeys(found))
