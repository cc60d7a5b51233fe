"""One training run: its device, budget, seed, job records and checkpoint."""

from __future__ import annotations

import contextlib
import itertools
import math
import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2
from qiskit.quantum_info import SparsePauliOp

from .._io.container import Arrays, Header, read_container, restoring, write_container
from .._io.directory import LockedDirectory
from .._io.fingerprint import fingerprint
from .._util.seeds import resolve_seed
from ..cost import DEFAULT_BUDGET_SECONDS, Cost
from ..errors import DirectoryInUseError, InputError
from ..typing import BackendLike, FilePath
from .device import Device
from .experiment import Experiment
from .jobs import Jobs

DEFAULT_ROOT = "fsmetric-runs"
IDENTITY_FILE, STATE = "run.safetensors", "state.safetensors"

# Default directories whose runs this process has completed. Repeating such a call asks for new
# results, whereas a restarted script meets its runs again in the same order.
_completed: set[Path] = set()


shared_run: ContextVar[Run | None] = ContextVar("shared_run", default=None)


class SavedStep(NamedTuple):
    step: int
    header: Header
    arrays: Arrays


class Run:
    """What a training loop needs to stay within a budget and to survive being killed.

    Use it in a `with` block: `plan` the cost, `restore` the last step, and `save` after each one.
    Jobs since the last `save` are replayed from their records.

    Args:
        kind: Names the loop.
        identity: All that defines the run, except its length. A directory serves one identity.
        checkpoint: The run's directory. On hardware the default is one under `fsmetric-runs`.
        budget: QPU seconds. The default is 600 on hardware, and no limit on simulators.
        fallback_seed: Takes the place of a fresh draw, and is no part of the identity.

    Attributes:
        seed: The given seed, or one drawn once and kept in the directory.
        directory: None if nothing is recorded.
    """

    def __init__(
        self,
        kind: str,
        identity: Mapping[str, object],
        *,
        estimator: BaseEstimatorV2 | None = None,
        backend: BackendLike | None = None,
        shots: int | None = None,
        checkpoint: FilePath | None = None,
        budget: float | None = None,
        seed: int | None = None,
        fallback_seed: int | None = None,
    ) -> None:
        self.device = Device(estimator, backend, shots)
        self.seed = resolve_seed(fallback_seed if seed is None else seed)
        self.directory: Path | None = None
        self._lock: LockedDirectory | None = None
        self._by_default = checkpoint is None
        self._saved_further = False
        budget = _check_budget(budget, self.device.paid)
        if checkpoint is not None or self.device.paid:
            given = {**identity, "seed": seed, "estimator": self.device.settings()}
            digests = {name: fingerprint(value) for name, value in given.items()}
            self.directory = self._claim(checkpoint, f"{kind}-{fingerprint(digests)[:12]}")
        try:
            if self.directory is not None:
                self.seed = self._recorded_seed(self.directory, digests)
            self.jobs = Jobs(self.device, self.directory, budget, self.seed)
        except BaseException:
            self.release()
            raise

    def __deepcopy__(self, memo: object) -> Run:
        """Copies of a model spend from one budget."""
        return self

    def __enter__(self) -> Run:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None and self._by_default and self.directory is not None:
            _completed.add(self.directory)
        self.release()

    def release(self) -> None:
        """Let others use the directory. Jobs are still recorded in it."""
        if self._lock is not None:
            self._lock.release()
            self._lock = None

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Let the layers that are built inside the block take part in this run."""
        token = shared_run.set(self)
        try:
            yield
        finally:
            shared_run.reset(token)

    def experiment(
        self, circuit: QuantumCircuit, observables: Sequence[SparsePauliOp], *, placed: bool
    ) -> Experiment:
        """Make a circuit ready for `jobs.estimate`."""
        return Experiment(
            circuit,
            observables,
            self.device,
            placed=placed,
            seed=self.seed,
            directory=self.directory,
        )

    def plan(self, cost: Cost, subject: str = "This run") -> None:
        """State the cost of the whole run, or raise BudgetError. Call it before the first job."""
        self.jobs.announce(cost, subject)

    def save(
        self, step: int, header: Mapping[str, object], arrays: Mapping[str, np.ndarray]
    ) -> None:
        """Checkpoint the loop's state after `step` steps."""
        if self.directory is not None and not self._saved_further:
            jobs = {"count": self.jobs.count, "spent": self.jobs.spent, "used": [*self.jobs.used]}
            state = {"step": step, "jobs": jobs, "loop": header}
            write_container(self.directory / STATE, "run-state", state, arrays)

    def restore(self, up_to: int) -> SavedStep | None:
        """Return the last saved step, header and arrays, unless the step is past `up_to`."""
        path = None if self.directory is None else self.directory / STATE
        if path is None or not path.exists():
            return None
        state, arrays = read_container(path, "run-state")
        with restoring(path):
            if state["step"] > up_to:
                self._saved_further = True
                return None
            jobs = state["jobs"]
            self.jobs.count, self.jobs.spent = jobs["count"], jobs["spent"]
            self.jobs.used = set(jobs["used"])
            return SavedStep(state["step"], state["loop"], arrays)

    def _claim(self, checkpoint: FilePath | None, name: str) -> Path:
        """Lock the directory, since two runs in one would each buy the same jobs."""
        if checkpoint is None:
            numbered = (Path.cwd() / DEFAULT_ROOT / f"{name}-{n}" for n in itertools.count(1))
            for path in (path for path in numbered if path not in _completed):
                with contextlib.suppress(DirectoryInUseError):
                    return self._claim(path, name)
        if not isinstance(checkpoint, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a directory, not {checkpoint!r}.")
        self._lock = LockedDirectory(
            Path(checkpoint).expanduser().resolve(), "run", [IDENTITY_FILE]
        )
        return self._lock.path

    def _recorded_seed(self, directory: Path, digests: dict[str, str]) -> int:
        path = directory / IDENTITY_FILE
        # A run that was refused before its first step has no claim on the directory.
        begun = (directory / STATE).exists() or any(directory.glob("job-*.safetensors"))
        if not (path.exists() and begun):
            write_container(path, "run", {"identity": digests, "seed": self.seed}, {})
            return self.seed
        header, _ = read_container(path, "run")
        with restoring(path):
            recorded, seed = header["identity"], header["seed"]
        if changed := [name for name in digests if recorded.get(name) != digests[name]]:
            raise InputError(
                f"{directory} holds a run that differs in: {', '.join(changed)}. "
                "Repeat that run's arguments to resume it, or choose another checkpoint directory."
            )
        return seed


def _check_budget(budget: float | None, paid: bool) -> float:
    if budget is None:
        return DEFAULT_BUDGET_SECONDS if paid else math.inf
    if isinstance(budget, bool) or not isinstance(budget, numbers.Real) or not float(budget) >= 0:
        raise InputError(f"budget must be QPU seconds, 0 or more, not {budget!r}.")
    return float(budget)
