"""A run's records on disk: its circuits, and each job's request, id and result."""

import itertools
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BasePrimitiveJob, PubResult

from .._io.container import (
    Header,
    circuit_from_array,
    circuit_to_array,
    read_container,
    restoring,
    write_container,
)
from .._io.fingerprint import fingerprint
from ..typing import FilePath
from .service import Usage

HEADER = (
    *("tag", "backend", "experiments", "state", "job_id", "seconds"),
    *("estimate", "final", "limit", "shots", "copies"),  # Since format 2.
)
ARRAYS = ("angles", "evs", "stds")


@dataclass(eq=False)
class JobRecord:
    """One job of a run.

    Attributes:
        backend: The name of the device.
        experiments: For each PUB, a hash of its circuit and observables.
        angles: For each PUB, the gate angles, (rows, parameterised gates).
        seconds: The QPU time charged. Until that is `final`, the best figure so far.
        estimate: The QPU time that was foreseen. None in records of format 1.
        final: Whether the service has finished its accounting.
        limit: The seconds of the budget that the job was allowed, as its `max_execution_time`.
        shots: For each circuit, or None for those of the run.
        copies: For each PUB, how many copies of its circuit ran side by side. None in format 1.
        tag: By this the job is found at the service before its id is known.
        state: From "submitting" through "submitted" to "done" or "failed".
        job_id: The service's id, once submitted.
        evs: For each PUB, the expectation values, (rows, observables), once done. They are the
            mean over the copies.
        stds: Their standard errors.
        path: The record's file.
    """

    backend: str | None
    experiments: list[str]
    angles: list[np.ndarray]
    seconds: float
    estimate: float | None = None
    final: bool = False
    limit: int | None = None
    shots: int | None = None
    copies: list[int] | None = None
    tag: str = field(default_factory=lambda: f"fsm-{secrets.token_hex(8)}")
    state: str = "submitting"
    job_id: str | None = None
    evs: list[np.ndarray] = field(default_factory=list)
    stds: list[np.ndarray] = field(default_factory=list)
    path: Path | None = None

    def note_id(self, job: BasePrimitiveJob) -> None:
        """Record that the service has the job."""
        self.state, self.job_id = "submitted", str(job.job_id())
        self.save()

    def note_result(self, pubs: Sequence[PubResult]) -> None:
        """Take the estimator's values, which are sums over the copies."""
        counted = list(zip(pubs, self.copies or itertools.repeat(1), strict=False))
        self.evs = [np.asarray(pub.data.evs, np.float64) / count for pub, count in counted]
        self.stds = [np.asarray(pub.data.stds, np.float64) / count for pub, count in counted]

    def charge(self, usage: Usage) -> None:
        """Take the service's figure, which replaces the estimate once the job is accounted for."""
        self.final = usage.final and self.state in ("done", "failed")
        # Format 1 does not say whether `seconds` is an estimate or a session's time by the clock.
        replaces = self.final and self.estimate is not None
        self.seconds = usage.seconds if replaces else max(self.seconds, usage.seconds)

    def save(self) -> None:
        """Write the record, if the run keeps records."""
        if self.path is not None:
            arrays = {f"{name}.{i}": a for name in ARRAYS for i, a in enumerate(vars(self)[name])}
            write_container(self.path, "job", {name: vars(self)[name] for name in HEADER}, arrays)


def record_paths(directory: FilePath) -> list[Path]:
    """Return the files of a run's jobs, in the order of their submission."""
    return sorted(Path(directory).glob("job-*.safetensors"))


def next_record_path(directory: Path, tag: str) -> Path:
    """Return the file for a run's next job."""
    number = max((int(path.name.split("-")[1]) + 1 for path in record_paths(directory)), default=0)
    return directory / f"job-{number:06d}-{tag}.safetensors"


def read_job_records(directory: FilePath) -> list[JobRecord]:
    """Return the records in a run's directory, in the order of their submission.

    Args:
        directory: The `checkpoint` of a run.

    Returns:
        One record for each job, with its status and the QPU time that it cost.

    Raises:
        CheckpointError: A record is damaged.

    Example:
        >>> import tempfile
        >>> from qiskit_ibm_runtime.fake_provider import FakeManilaV2
        >>> import qiskit_fsmetric as fsm
        >>> run = {"backend": FakeManilaV2(), "optimizer": "spsa", "steps": 1, "seed": 0}
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     _ = fsm.minimize(fsm.ansatz.ttn(2, 1), "ZZ", checkpoint=directory, **run)
        ...     len(fsm.read_job_records(directory)) > 0
        True
    """
    return [read_job_record(path) for path in record_paths(directory)]


def circuit_path(directory: Path, source: object) -> Path:
    """Return the file of the circuit that is made of `source`."""
    return directory / f"circuit-{fingerprint(source)[:32]}.safetensors"


def write_circuit(path: Path, circuit: QuantumCircuit, header: Header) -> None:
    write_container(path, "circuit", header, {"qpy": circuit_to_array(circuit)})


def read_circuit(path: Path) -> tuple[QuantumCircuit, Header]:
    header, arrays = read_container(path, "circuit")
    return circuit_from_array(arrays["qpy"]), header


def kept_circuit(
    directory: Path | None, source: object, build: Callable[[], QuantumCircuit]
) -> QuantumCircuit:
    """Translate `source` once in a run. After a restart, the transpiler may decide otherwise."""
    if directory is None:
        return build()
    path = circuit_path(directory, source)
    if path.exists():
        return read_circuit(path)[0]
    write_circuit(path, circuit := build(), {})
    return circuit


def read_job_record(path: Path) -> JobRecord:
    header, arrays = read_container(path, "job")
    with restoring(path):
        pubs = range(len(header["experiments"]))
        for name in ARRAYS if header["state"] == "done" else ["angles"]:
            header[name] = [arrays[f"{name}.{index}"] for index in pubs]
        return JobRecord(**header, path=path)
