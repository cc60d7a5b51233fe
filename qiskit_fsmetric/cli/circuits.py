"""Reading the circuit that a command names."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

from qiskit import qpy
from qiskit.circuit import Parameter, QuantumCircuit

from .. import ansatz
from .._io import circuit_files
from .._io.files import write_atomically
from .._util.checks import check_choice
from ..errors import InputError


def read_circuit(
    source: str, qubits: int | None = None, reps: int | None = None, pick: str | None = None
) -> QuantumCircuit:
    """Return one circuit of a file, or a family's circuit of the given size."""
    path = Path(source)
    sized = qubits is not None or reps is not None
    if path.exists() and not (sized and source in ansatz.family_names()):
        if sized:
            raise InputError(f"--qubits and --reps are for families, but {source} is a file.")
        return circuit_files.read_circuit(path, pick)
    if path.suffix or path.name != source:
        raise InputError(f"The file {source} does not exist.")
    check_choice("file or family", source, ansatz.family_names())
    if pick is not None:
        raise InputError(f"--pick is for QPY files, but {source} is a family.")
    if qubits is None or reps is None:
        raise InputError(f"The family {source} needs --qubits and --reps.")
    return ansatz.family(source, qubits, reps)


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
