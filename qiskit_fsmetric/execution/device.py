"""The estimator and backend that a run uses, and what they charge."""

from __future__ import annotations

import contextlib
import math
import numbers
from collections.abc import Iterator, Sequence

from qiskit.primitives import BackendEstimatorV2, BaseEstimatorV1, BaseEstimatorV2, BasePrimitiveJob
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.providers import BackendV2

from .._billing import repetition_delay
from .._noise import noise_source
from .._util.checks import check_count
from ..errors import InputError
from ..typing import BackendLike
from .estimator import ExactEstimator, LocalEstimator
from .mitigation import (
    Overhead,
    chosen_options,
    default_overhead,
    options_in_format_1,
    overhead,
    runtime_client,
)
from .noisy_estimator import NoisyEstimator

DEFAULT_SHOTS = 4096
FAKE_MODULES = ("qiskit.providers.fake_provider", "qiskit_ibm_runtime.fake_provider")
SIMULATOR_MODULES = (
    *FAKE_MODULES,
    "qiskit_aer.",
    "qiskit.providers.basic_provider",
    "qiskit.primitives.statevector_estimator",
)


class Device:
    """Resolves `estimator=`, `backend=` and `shots=` into one place to send PUBs.

    Attributes:
        exact: The engine can take the estimator's place.
        own_simulator: The user named no estimator, and nothing is paid for.
        rehearses: The noise model stands in for IBM's default estimator, and is billed like it.
        paid: Jobs go to hardware, or to something that is not known to be a simulator.
        service: Where a job can be found again, or None.
        mode: The estimator's Session or Batch, or None.
        takes_shots: Values come from shots whose number a job can set, not from Gaussian noise.
        is_runtime: The estimator is one of IBM's.
        measured_qubits: The bits that come back from each shot of IBM's estimator, or 0.
    """

    def __init__(
        self, estimator: BaseEstimatorV2, backend: BackendLike | None, shots: int | None
    ) -> None:
        self._shots = None if shots is None else check_count("shots", shots)
        self.own_simulator = estimator is None
        if estimator is None:
            estimator = _estimator_for(backend)
        else:
            _check_pair(estimator, backend)
        self.estimator = estimator
        self.backend: BackendV2 = _backend_of(estimator) or backend
        self.name = None if self.backend is None else self.backend.name
        self.exact = isinstance(estimator, ExactEstimator) and estimator.is_exact and shots is None
        local = isinstance(estimator, LocalEstimator) or _comes_from(estimator, SIMULATOR_MODULES)
        self.service = None if local else getattr(self.backend, "service", None)
        self.paid = self.service is not None or not (
            local or self.backend is None or _comes_from(self.backend, SIMULATOR_MODULES)
        )
        self.own_simulator &= not self.paid
        is_noisy = isinstance(estimator, NoisyEstimator)
        self.rehearses = self.own_simulator and is_noisy
        self.mode = getattr(estimator, "mode", None)
        self.is_runtime = runtime_client(estimator) is not None
        self.takes_shots = (
            self.paid
            or self.is_runtime
            or self.own_simulator
            or (is_noisy and bool(shots or estimator.shots))
            or isinstance(estimator, BackendEstimatorV2)
        )
        measures_all = self.rehearses or (self.is_runtime and self.paid)
        self.measured_qubits = measures_all * getattr(self.backend, "num_qubits", 0)

    def __deepcopy__(self, memo: object) -> Device:
        return self

    def __getstate__(self) -> dict[str, object]:
        if self.service is not None:
            raise InputError(
                "Pickling this would store your account's token. Save its state_dict() instead."
            )
        return vars(self)

    @property
    def bills_idle_time(self) -> bool:
        """A session is billed by the clock; batches and single jobs by QPU time."""
        if not self.paid:
            return False
        from qiskit_ibm_runtime import Batch, Session

        return isinstance(self.mode, Session) and not isinstance(self.mode, Batch)

    @property
    def is_calibrated_chip(self) -> bool:
        """Whether the backend has couplers, and reports errors to choose among them by."""
        backend = self.backend
        return getattr(backend, "coupling_map", None) is not None and noise_source(backend).is_noisy

    @property
    def gains_by_copies(self) -> bool:
        """Whether further qubits come free, as they do not on Aer or under error cancellation."""
        is_modelled = isinstance(self.estimator, NoisyEstimator) and self.takes_shots
        is_free = is_modelled or (self.is_runtime and self.paid)
        return is_free and self.is_calibrated_chip and not self.overhead().cancels_errors

    @property
    def shots(self) -> int:
        """Shots for each circuit."""
        options = getattr(self.estimator, "options", self.estimator)
        own = self.estimator.shots if isinstance(self.estimator, LocalEstimator) else None
        shots = self._shots or own or _positive(options, "default_shots")
        precision = _positive(options, "default_precision")
        return math.ceil(shots or (1 / precision**2 if precision else DEFAULT_SHOTS))

    @property
    def rep_delay(self) -> float:
        """Seconds between shots."""
        execution = getattr(getattr(self.estimator, "options", None), "execution", None)
        return _positive(execution, "rep_delay") or repetition_delay(self.backend)

    def overhead(self, shots: int | None = None) -> Overhead:
        """What the estimator's twirling and mitigation make of a circuit with so many shots."""
        client, shots = runtime_client(self.estimator), shots or self.shots
        if client is not None:
            return overhead(client.finalize_options(), shots)
        return default_overhead(shots) if self.rehearses else Overhead(shots)

    def settings(self) -> dict[str, object]:
        """What the user chose that changes a result. Holds no credentials, and no defaults."""
        estimator: object = None if self.own_simulator else type(self.estimator).__name__
        if (client := runtime_client(self.estimator)) is not None:
            estimator = chosen_options(client)
        return {"backend": self.name, "estimator": estimator, "shots": self.exact or self.shots}

    def settings_in_format_1(self) -> list[object]:
        """What runs of format 1 hashed in place of `settings`."""
        is_client = runtime_client(self.estimator) is self.estimator
        options = options_in_format_1(self.estimator) if is_client else None
        kind = BackendEstimatorV2 if self.rehearses else type(self.estimator)
        # Format 1 did not read an ExactEstimator's own shots.
        unread = kind is ExactEstimator and self.estimator.shots and not self._shots
        precision = _positive(self.estimator, "default_precision")
        default = math.ceil(1 / precision**2) if precision else DEFAULT_SHOTS
        return [kind.__name__, self.name, self.exact, default if unread else self.shots, options]

    def submit(
        self,
        pubs: Sequence[EstimatorPub],
        tag: str,
        seed: int,
        shots: int | None = None,
        limit: int | None = None,
    ) -> BasePrimitiveJob:
        """Start a job, which the service ends after `limit` seconds of QPU time.

        `seed` makes the shots of a simulator that we chose repeatable.
        """
        estimator, shots = self.estimator, shots or self._shots
        if self.own_simulator and isinstance(estimator, ExactEstimator):
            return ExactEstimator(shots=shots, seed=seed).run(pubs)
        if self.rehearses:
            estimator, shots = estimator.reseeded(seed), self.overhead(shots).shots
        elif self.own_simulator and isinstance(estimator, BackendEstimatorV2):
            estimator = BackendEstimatorV2(backend=self.backend, options={"seed_simulator": seed})
        # Estimators take ceil(1 / precision²) shots, which rounding could raise by one.
        precision = {} if shots is None else {"precision": (1 + 1e-12) / math.sqrt(shots)}
        with _as_runtime_job(estimator, tag, limit if self.paid else None):
            return estimator.run(pubs, **precision)


def _estimator_for(backend: BackendLike | None) -> BaseEstimatorV2:
    if backend is None:
        return ExactEstimator()
    from qiskit_ibm_runtime import EstimatorV2, IBMBackend, Session

    if isinstance(backend, IBMBackend | Session):
        return EstimatorV2(mode=backend)
    if isinstance(backend, BackendV2) and _comes_from(backend, FAKE_MODULES):
        return NoisyEstimator(backend, options={})
    if isinstance(backend, BackendV2):
        # The runtime's local mode measures every qubit, which no large simulator survives.
        return BackendEstimatorV2(backend=backend)
    raise InputError(f"backend must be a Qiskit backend, Session or Batch, not {backend!r}.")


def _check_pair(estimator: BaseEstimatorV2, backend: BackendLike | None) -> None:
    runs = callable(getattr(estimator, "run", None))
    if not runs or isinstance(estimator, type | BackendV2 | BaseEstimatorV1):
        raise InputError(f"estimator must be an EstimatorV2 instance, not {estimator!r}.")
    if backend is None:
        return
    if not isinstance(backend, BackendV2):
        raise InputError(
            f"Beside an estimator, backend must be a Qiskit backend, not {type(backend).__name__}. "
            "Give a Session or Batch to the estimator as its mode."
        )
    own = _backend_of(estimator)
    if own is not None and own.name != backend.name:
        raise InputError(f"The estimator runs on {own.name}, but backend is {backend.name}.")


def _backend_of(estimator: BaseEstimatorV2) -> BackendV2 | None:
    backend = getattr(estimator, "backend", None)
    backend = backend() if callable(backend) else backend
    return backend if isinstance(backend, BackendV2) else None


def _comes_from(thing: object, modules: tuple[str, ...]) -> bool:
    return any(kind.__module__.startswith(modules) for kind in type(thing).__mro__)


def _positive(owner: object, name: str) -> float | None:
    value = getattr(owner, name, None)
    return float(value) if isinstance(value, numbers.Real) and float(value) > 0 else None


@contextlib.contextmanager
def _as_runtime_job(estimator: BaseEstimatorV2, tag: str, limit: int | None) -> Iterator[None]:
    """Add a tag, by which the job is found if we die before we learn its id, and a time limit."""
    options = getattr(estimator, "options", None)
    if options is None or not hasattr(options, "environment"):
        yield
        return
    from qiskit_ibm_runtime.exceptions import IBMInputValueError

    users_tags, users_limit = options.environment.job_tags, options.max_execution_time
    own = [_positive(owner, "max_execution_time") for owner in (options, options.environment)]
    options.environment.job_tags = [*(users_tags or ()), tag]
    if limit is not None:
        options.max_execution_time = int(min(filter(None, [limit, *own])))
    try:
        yield
    except IBMInputValueError as error:
        raise InputError(f"The estimator refused the job: {error.message}") from error
    finally:
        options.environment.job_tags, options.max_execution_time = users_tags, users_limit
