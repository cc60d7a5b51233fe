"""The file format of checkpoints: arrays and a JSON header in one safetensors file."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from qiskit import QuantumCircuit, qpy
from qiskit.exceptions import QiskitError

from ..errors import CheckpointError
from ..typing import FilePath
from .files import write_atomically
from .qpy import read_qpy

# The version that each kind is written in, where it is above 1. All earlier ones are read.
FORMAT_VERSIONS = {
    "run": 2,
    "run-state": 2,
    "job": 2,
    "circuit": 2,
    "classifier": 2,
    "sculpture": 2,
}

Arrays = dict[str, np.ndarray]
Header = dict[str, Any]
"""A JSON object."""


def write_container(
    path: FilePath, kind: str, header: Mapping[str, object], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write a checkpoint of the given kind in one step."""
    text = json.dumps(header)
    stored = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {
        "format": f"qiskit_fsmetric.{kind}",
        "format_version": str(FORMAT_VERSIONS.get(kind, 1)),
        "header": text,
        "sha256": _checksum(text, stored),
    }
    write_atomically(path, safetensors.numpy.save(stored, metadata))


def read_container(path: FilePath, kind: str) -> tuple[Header, Arrays]:
    """Return the header and arrays of a checkpoint, after checking its kind, version and sum."""
    with _opened(path) as file:
        metadata = file.metadata() or {}
        _check_format(path, metadata, kind)
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    text = metadata.get("header", "")
    if metadata.get("sha256") != _checksum(text, arrays):
        raise CheckpointError(f"{path} is damaged: its content does not match its checksum.")
    return json.loads(text), arrays


def container_kind(path: FilePath) -> str:
    """Return the kind of a checkpoint."""
    with _opened(path) as file:
        return _kind(path, file.metadata() or {})


@contextmanager
def restoring(path: FilePath) -> Iterator[None]:
    """Name the file when an object cannot be rebuilt from what it holds."""
    try:
        yield
    except (KeyError, TypeError, ValueError, RuntimeError, QiskitError) as error:
        raise CheckpointError(f"Cannot restore the model in {path}: {error!r}.") from error


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Put the arrays of one part of a model under a prefix."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Take out the arrays that `nest` put under a prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def circuit_to_array(circuit: QuantumCircuit) -> np.ndarray:
    """Return the circuit as QPY bytes, without the user's metadata."""
    bare = circuit.copy()
    bare.metadata = {}
    stream = io.BytesIO()
    qpy.dump(bare, stream)
    return np.frombuffer(stream.getvalue(), dtype=np.uint8)


def circuit_from_array(array: np.ndarray) -> QuantumCircuit:
    """Undo `circuit_to_array`."""
    return read_qpy(array.tobytes())[0]


@contextmanager
def _opened(path: FilePath) -> Iterator[safetensors.safe_open]:
    if not Path(path).is_file():
        raise CheckpointError(f"Cannot read {path}: there is no such file.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            yield file
    except (safetensors.SafetensorError, TypeError) as error:
        raise CheckpointError(f"{path} is damaged or is not a checkpoint ({error}).") from error
    except OSError as error:
        raise CheckpointError(f"Cannot read {path}: {error}.") from error


def _kind(path: FilePath, metadata: Mapping[str, str]) -> str:
    package, _, kind = metadata.get("format", "").partition(".")
    if package != "qiskit_fsmetric":
        raise CheckpointError(f"{path} is a safetensors file, but not one of this package.")
    return kind


def _check_format(path: FilePath, metadata: Mapping[str, str], kind: str) -> None:
    found = _kind(path, metadata)
    if found != kind:
        raise CheckpointError(f"{path} holds a {found!r} checkpoint; expected {kind!r}.")
    version, newest = metadata.get("format_version"), FORMAT_VERSIONS.get(kind, 1)
    if version not in [str(number + 1) for number in range(newest)]:
        raise CheckpointError(
            f"{path} has format version {version!r}, and this release reads up to version "
            f"{newest}. Upgrade qiskit-fsmetric to read a newer file."
        )


def _checksum(header: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
