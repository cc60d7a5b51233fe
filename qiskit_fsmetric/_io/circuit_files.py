"""Reading circuits from QPY and OpenQASM files."""

from pathlib import Path

from qiskit import QuantumCircuit

from .._util.text import counted
from ..errors import InputError
from ..typing import FilePath
from .qpy import read_qpy
from .text import decode, naming, read_bytes

MAX_MIB = 256


def read_circuit(path: FilePath, pick: str | int | None = None) -> QuantumCircuit:
    """Read a circuit from QPY, or from the OpenQASM of Qiskit, Amazon Braket, Cirq or pytket.

    Args:
        path: A file of up to 256 MiB, or 1 MiB for OpenQASM 3 and for symbolic angles.
        pick: For a QPY file of several circuits, the name of one or its position from 0.

    Returns:
        The circuit. OpenQASM's inputs and pytket's symbols are its Parameters.

    Raises:
        InputError: If the file is not valid, or holds a construct that is unsupported. The message
            names the line.
        LimitError: If the file is too large.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("braket.qasm").write_text(
        ...     "OPENQASM 3.0; input float a; qubit[2] q; ry(a) q[0]; cnot q[0], q[1];"
        ... )
        >>> [instruction.name for instruction in read_circuit("braket.qasm").data]
        ['ry', 'cx']
    """
    circuits = read_circuits(path)
    found = circuits if pick is None else [c for c in circuits if c.name == pick]
    if not found and str(pick).isdecimal():
        found = circuits[int(str(pick)) :][:1]
    if len(found) == 1:
        return found[0]
    listing = ", ".join(f"{k}: {circuit.name}" for k, circuit in enumerate(circuits[:20]))
    match = "" if pick is None else f", and {len(found) or 'none'} of them match {pick!r}"
    raise InputError(
        f"{path} holds {counted(len(circuits), 'circuit')} ({listing}){match}. "
        "Choose one by name or position with --pick (pick= in Python)."
    )


def read_circuits(path: FilePath) -> list[QuantumCircuit]:
    """Return all the circuits of a file, which are one or more."""
    with naming(path):
        content = read_bytes(path, MAX_MIB)
        circuits = (
            _from_qpy(content) if content.startswith(b"QISKIT") else [_from_qasm(content, path)]
        )
        if not circuits:
            raise InputError("it holds no circuit.")
    return circuits


def _from_qpy(content: bytes) -> list[QuantumCircuit]:
    try:
        return read_qpy(content)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic of Qiskit's Rust reader is no Exception.
        # The reader appends a coloured backtrace, as escaped text.
        cause = str(error).partition(": \\n")[0].strip('"')[:200]
        raise InputError(f"it is not a complete QPY file: {cause}") from error


def _from_qasm(content: bytes, path: FilePath) -> QuantumCircuit:
    from .qasm import read_qasm

    try:
        circuit = read_qasm(decode(content), Path(path).parent)
    except RecursionError as error:
        raise InputError("its expressions or blocks are nested too deeply.") from error
    circuit.name = Path(path).stem
    return circuit
