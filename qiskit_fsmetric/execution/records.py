"""A run's records on disk: its circuits, and each job's request, id and result."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit

from .._io.container import (
    circuit_from_array,
    circuit_to_array,
    read_container,
    restoring,
    write_container,
)
from .._io.fingerprint import fingerprint
from ..typing import FilePath

# Angles that are recomputed on another machine differ by rounding; no QPU resolves this.
SAME_ANGLE = 1e-9
HEADER = ("tag", "backend", "experiments", "state", "job_id", "seconds")
ARRAYS = ("angles", "evs", "stds")


@dataclass(eq=False)
class JobRecord:
    """One job. `state` runs from "submitting" through "submitted" to "done" or "failed".

    `experiments` (digests), `angles`, `evs` and `stds` hold one entry for each PUB.
    """

    backend: str | None
    experiments: list[str]
    angles: list[np.ndarray]
    seconds: float
    tag: str = field(default_factory=lambda: f"fsm-{secrets.token_hex(8)}")
    state: str = "submitting"
    job_id: str | None = None
    evs: list[np.ndarray] = field(default_factory=list)
    stds: list[np.ndarray] = field(default_factory=list)
    path: Path | None = None

    def answers(self, experiments: Sequence[str], angles: Sequence[np.ndarray]) -> bool:
        """Whether this job ran, or is running, these experiments at these angles."""
        return (
            self.state != "failed"
            and self.experiments == list(experiments)
            and all(
                own.shape == asked.shape and np.allclose(own, asked, rtol=0, atol=SAME_ANGLE)
                for own, asked in zip(self.angles, angles, strict=True)
            )
        )

    def save(self) -> None:
        """Write the record, if the run keeps records."""
        if self.path is not None:
            arrays = {f"{name}.{i}": a for name in ARRAYS for i, a in enumerate(vars(self)[name])}
            write_container(self.path, "job", {name: vars(self)[name] for name in HEADER}, arrays)


def record_path(directory: Path, number: int, tag: str) -> Path:
    """Return the file of a run's `number`-th job."""
    return directory / f"job-{number:06d}-{tag}.safetensors"


def read_job_records(directory: FilePath) -> list[JobRecord]:
    """Return the records in a run's directory, in the order of their submission."""
    return [_read(path) for path in sorted(Path(directory).glob("job-*.safetensors"))]


def kept_circuit(
    directory: Path | None,
    source: object,
    build: Callable[[], QuantumCircuit],
    usable: Callable[[QuantumCircuit], bool] = lambda circuit: True,
) -> QuantumCircuit:
    """Transpile `source` once in a run. After a restart, the transpiler may decide otherwise."""
    if directory is None:
        return build()
    path = directory / f"circuit-{fingerprint(source)[:32]}.safetensors"
    if path.exists():
        saved = circuit_from_array(read_container(path, "circuit")[1]["qpy"])
        if usable(saved):
            return saved
    circuit = build()
    write_container(path, "circuit", {}, {"qpy": circuit_to_array(circuit)})
    return circuit


def _read(path: Path) -> JobRecord:
    header, arrays = read_container(path, "job")
    with restoring(path):
        pubs = range(len(header["experiments"]))
        for name in ARRAYS if header["state"] == "done" else ["angles"]:
            header[name] = [arrays[f"{name}.{index}"] for index in pubs]
        return JobRecord(**header, path=path)
