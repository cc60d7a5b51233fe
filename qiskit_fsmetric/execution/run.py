"""One training run: its device, budget, seed, job records and checkpoint."""

from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2
from qiskit.quantum_info import SparsePauliOp

from .._io.container import Arrays, Header, read_container, restoring, write_container
from .._util.checks import check_count
from .._util.seeds import resolve_seed
from ..cost import DEFAULT_BUDGET_SECONDS, Cost
from ..errors import InputError
from ..typing import BackendLike, FilePath
from .device import Device
from .experiment import Experiment
from .jobs import Jobs
from .placement import Placer
from .records import record_paths
from .run_directory import STATE_FILE, RunDirectory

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
        fallback_seed: A layer's own draw, which is no part of the identity. Layers share their
            directory, and the n-th that a process builds gets the n-th seed recorded there.
        allow_uncalibrated: Run gates whose calibration reports an error of 1.
        tailor: False keeps circuits from being rewritten for a noisy backend.
        copies: How many of a circuit run side by side. The default is as many as help.

    Attributes:
        seed: The given seed, or one drawn once and kept in the directory.
        directory: None if nothing is recorded.
        placer: Puts the run's circuits on its device.
        began_in_format_1: The run must go on with the defaults of release 0.1.0.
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
        allow_uncalibrated: bool = False,
        tailor: bool | None = None,
        copies: int | None = None,
    ) -> None:
        self.device = Device(estimator, backend, shots)
        self.seed = resolve_seed(fallback_seed if seed is None else seed)
        self._saved_further = False
        allow_uncalibrated = _check_flag("allow_uncalibrated", allow_uncalibrated)
        tailor = tailor is None or _check_flag("tailor", tailor)
        copies = _check_copies(copies, self.device)
        budget = _check_budget(budget, self.device.paid)
        self._home = None
        if checkpoint is not None or self.device.paid:
            arguments, shared = {**identity, "seed": seed}, fallback_seed is not None
            placing = {"tailor": tailor, "copies": copies}
            self._home = RunDirectory(
                kind, arguments, self.device, placing, checkpoint, self.seed, shared=shared
            )
            self.seed = self._home.seed
        self.directory = None if self._home is None else self._home.path
        self.began_in_format_1 = bool(self._home and self._home.settings_in_format_1)
        try:
            tailor = tailor and self.device.is_calibrated_chip and not self.began_in_format_1
            if self.began_in_format_1 or (copies is None and not self.device.gains_by_copies):
                copies = 1
            self.placer = Placer(
                self.device, self.seed, self.directory, allow_uncalibrated, tailor, copies
            )
            self.jobs = Jobs(self.device, self._home, budget, self.seed)
        except BaseException:
            self.release()
            raise

    @property
    def shift_rule(self) -> int:
        """1 shifts one gate in each circuit, as runs of format 1 must go on doing; 2, several."""
        return 1 if self.began_in_format_1 else 2

    def __deepcopy__(self, memo: object) -> Run:
        """Copies of a model spend from one budget."""
        return self

    def __enter__(self) -> Run:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if error is None and self._home is not None:
                self._home.finish()
        finally:
            self.release()

    def release(self) -> None:
        """Let others use the directory. Jobs are still recorded in it."""
        if self._home is not None:
            self._home.release()

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Let the layers that are built inside the block take part in this run."""
        token = shared_run.set(self)
        try:
            yield
        finally:
            shared_run.reset(token)

    def experiment(
        self,
        circuit: QuantumCircuit,
        observables: Sequence[SparsePauliOp],
        *,
        placed: bool,
        plain: bool = False,
    ) -> Experiment:
        """Make a circuit ready for `jobs.estimate`: if `plain`, as one copy and not tailored."""
        placer = dataclasses.replace(self.placer, tailors=False, copies=1) if plain else self.placer
        where = (self._home and self._home.settings_in_format_1) or self.device.name
        experiment = Experiment(circuit, observables, placer, placed=placed, where=where)
        # What is paid for can be fetched whatever has become of the device since.
        if self.directory is None or not record_paths(self.directory):
            experiment.require_sound()
        return experiment

    def plan(self, cost: Cost, subject: str = "This run") -> None:
        """State the cost of the whole run, or raise BudgetError. Call it before the first job."""
        self.jobs.announce(cost, subject)

    def save(
        self, step: int, header: Mapping[str, object], arrays: Mapping[str, np.ndarray]
    ) -> None:
        """Checkpoint the loop's state after `step` steps."""
        if self.directory is not None and not self._saved_further:
            jobs = {"count": self.jobs.count, "used": [*self.jobs.used]}
            state = {"step": step, "jobs": jobs, "loop": header}
            write_container(self.directory / STATE_FILE, "run-state", state, arrays)

    def restore(self, up_to: int) -> SavedStep | None:
        """Return the last saved step, header and arrays, unless the step is past `up_to`."""
        path = None if self.directory is None else self.directory / STATE_FILE
        if path is None or not path.exists():
            return None
        state, arrays = read_container(path, "run-state")
        with restoring(path):
            if state["step"] > up_to:
                self._saved_further = True
                return None
            jobs = state["jobs"]
            self.jobs.count, self.jobs.used = jobs["count"], set(jobs["used"])
            return SavedStep(state["step"], state["loop"], arrays)


def _check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _check_copies(copies: int | None, device: Device) -> int | None:
    if copies is None:
        return None
    if check_count("copies", copies) > 1 and getattr(device.backend, "coupling_map", None) is None:
        raise InputError(f"copies={copies} needs a backend with a coupling map to place them on.")
    return int(copies)


def _check_budget(budget: float | None, paid: bool) -> float:
    if budget is None:
        return DEFAULT_BUDGET_SECONDS if paid else math.inf
    if isinstance(budget, bool) or not isinstance(budget, numbers.Real) or not float(budget) >= 0:
        raise InputError(f"budget must be QPU seconds, 0 or more, not {budget!r}.")
    return float(budget)
