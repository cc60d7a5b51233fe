"""The observable that a command names or writes."""

import json
import os
import re
from pathlib import Path

from qiskit.quantum_info import SparsePauliOp

from .._io import observable_files
from .._io.files import write_atomically
from .._io.pauli_text import sum_terms
from ..errors import InputError


def read_observable(text: str, num_qubits: int) -> SparsePauliOp:
    """Read a file, or a sum such as "Z0 Z1 - 0.5*X2" or "IZZ"."""
    try:
        terms = list(sum_terms(text))
    except InputError:
        # Path.exists would raise for a sum that is too long to be a name.
        if os.path.exists(text):  # noqa: PTH110
            return observable_files.read_observable(text, num_qubits)
        if re.search(r"/|\.[A-Za-z]{2,5}\Z", text) and " " not in text:
            raise InputError(f"The file {text} does not exist.") from None
        raise
    return observable_files.observable_of(terms, num_qubits)


def write_observable(path: Path, observable: SparsePauliOp) -> None:
    """Write pairs of a Qiskit label and its coefficient, as JSON."""
    pairs = [json.dumps([label, value.real]) for label, value in observable.to_list()]
    write_atomically(path, "[\n" + ",\n".join(pairs) + "\n]\n")
