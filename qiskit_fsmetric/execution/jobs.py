"""Buying expectation values: each job once, and within the budget."""

import contextlib
import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import monotonic

import numpy as np
from qiskit.primitives import BasePrimitiveJob
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_fixed

from ..cost import Cost, duration
from ..errors import BudgetError, FSMetricError, InputError, JobError
from .device import Device
from .experiment import Experiment
from .ledger import Ledger
from .packing import MAX_JOB_SECONDS, Part, Request as Request, fill_jobs, match_records
from .records import JobRecord, next_record_path, read_job_records
from .run_directory import RunDirectory
from .service import Usage, find_job, read_usage, within_rate_limit

_READS_OF_A_RESULT = 3


@dataclass
class _Order:
    """One job of a call. It has a `cost` if it is yet to be bought, and a `job` while it runs."""

    record: JobRecord
    parts: list[Part]
    cost: Cost | None = None
    job: BasePrimitiveJob | None = None


class Jobs:
    """Answers requests from the records where it can, and from the device where it must.

    Attributes:
        budget: QPU seconds for everything that the run's directory records.
        count: Jobs that this run has used, whether bought now or earlier.
        used: The tags of the recorded ones. No result serves twice in a run.
        stds: The standard errors of the values that the last call returned.
    """

    def __init__(
        self, device: Device, directory: RunDirectory | None, budget: float, seed: int
    ) -> None:
        self._device = device
        self._directory = directory
        self._seed = seed
        self._ledger = Ledger(device, directory.path if directory else None)
        self._records = [] if directory is None else read_job_records(directory.path)
        self._announced = False
        self._last_result: float | None = None
        self.budget = budget
        self.count = 0
        self.used: set[str] = set()
        self.stds: list[np.ndarray] = []

    @property
    def spent(self) -> float:
        """The QPU seconds so far, across restarts, as the service last reported them."""
        return self._ledger.spent()

    def cost(self, sizes: Sequence[tuple[Experiment, int]], shots: int | None = None) -> Cost:
        """Return the cost of one call of `estimate` with so many rows of each experiment."""
        parts = [Part(index, 0, rows) for index, (_, rows) in enumerate(sizes) if rows]
        jobs = fill_jobs(parts, [experiment for experiment, _ in sizes], self._device, shots)
        return sum((cost for _, cost in jobs), Cost())

    def announce(self, cost: Cost, subject: str) -> None:
        """State a cost on standard error, or refuse it if it is over the budget."""
        if cost.seconds > self.budget:
            raise BudgetError(
                f"{subject} needs {cost}, but the budget is {duration(self.budget)}. "
                "Use fewer steps or shots, or SPSA, or raise budget= (in seconds).",
                cost,
            )
        self._announced = True
        if self._device.backend is None or self._device.exact:
            return
        text = f"{subject} on {self._device.name}: {cost}"
        if not self._device.paid:
            text += " (simulated, so free)"
        if self._directory is not None:
            text += f". Records: {self._directory}"
        if self._records:
            text += f" ({len(self._records)} jobs from before, reused where they match)"
        print(f"{text}.", file=sys.stderr)

    def estimate(self, requests: Sequence[Request], shots: int | None = None) -> list[np.ndarray]:
        """Return the values, (rows, observables), of each experiment at its rows of angles."""
        with self._directory.calling() if self._directory else contextlib.nullcontext():
            if not self._announced:
                sizes = [(experiment, len(angles)) for experiment, angles in requests]
                self.announce(self.cost(sizes, shots), "The first call")
            orders = self._orders(requests, shots)
            # All jobs enter the queue before the first wait, so that a batch runs them together.
            self._buy(orders, requests)
            self._wait_for_all(orders)
        self.count += len(orders)
        self.used.update(order.record.tag for order in orders if order.record.path is not None)
        self.stds = _by_request(orders, "stds", requests)
        return _by_request(orders, "evs", requests)

    def _orders(self, requests: Sequence[Request], shots: int | None) -> list[_Order]:
        while True:
            usable = (
                record
                for record in self._records
                if record.state != "failed" and record.tag not in self.used
                if record.shots == shots
            )
            found, gaps = match_records(requests, usable)
            orders = [_Order(record, parts, job=self._find(record)) for record, parts in found]
            never_run = [o.record for o in orders if o.job is None and o.record.state != "done"]
            if not never_run:
                break
            for record in never_run:
                self._forget(record)
        experiments = [experiment for experiment, _ in requests]
        for parts, cost in fill_jobs(gaps, experiments, self._device, shots):
            digests = [experiments[part.request].digest for part in parts]
            angles = [requests[index].angles[start:stop] for index, start, stop in parts]
            record = JobRecord(
                self._device.name, digests, angles, cost.seconds, cost.seconds, shots=shots
            )
            record.copies = [len(experiments[part.request].copies.wires) for part in parts]
            orders.append(_Order(record, parts, cost))
        return sorted(orders, key=lambda order: order.parts)

    def _find(self, record: JobRecord) -> BasePrimitiveJob | None:
        """The job of an unfinished record, or None if it never reached the service."""
        if record.state == "done":
            return None
        service, job = self._device.service, None
        advice = f"{self._repeat} To buy the job again, delete {record.path}."
        if service is not None:
            with _explaining(f"Cannot fetch job {record.job_id or record.tag}", advice):
                job = find_job(service, record.tag, record.job_id)
        if job is not None:
            record.note_id(job)
        elif self._device.paid and record.job_id is not None:
            raise JobError(
                f"Cannot fetch job {record.job_id} from this account or backend. Use the one "
                f"that submitted it, or, to buy it again, delete {record.path}."
            )
        return job

    def _forget(self, record: JobRecord) -> None:
        if record.path is not None:
            record.path.unlink(missing_ok=True)
            self._records.remove(record)

    def _buy(self, orders: list[_Order], requests: Sequence[Request]) -> None:
        new = [(n, order) for n, order in enumerate(orders, self.count) if order.cost is not None]
        if not new:
            return
        costs = [order.cost for _, order in new if order.cost is not None]
        # Every PUB is checked before the first is paid for.
        pubs = [
            [requests[k].experiment.pub(requests[k].angles[start:stop]) for k, start, stop in parts]
            for parts in (order.parts for _, order in new)
        ]
        for (number, order), content, limit in zip(
            new, pubs, self._time_limits(costs), strict=True
        ):
            order.record.limit = limit
            order.job = self._submit(order.record, content, number)

    def _time_limits(self, costs: list[Cost]) -> list[int | None]:
        """Share what is left of the budget among these jobs, or refuse them."""
        if self.budget == math.inf:
            return [None] * len(costs)
        spent, total = self.spent, sum(costs, Cost())
        expected = sum(self._ledger.expected(cost.seconds) for cost in costs)
        if spent + expected > self.budget * (1 + 1e-12):
            dearer = duration(expected) != duration(total.seconds)
            raise BudgetError(
                f"The next step needs {total}"
                + (f" ({duration(expected)} at the rate charged so far)" if dearer else "")
                + f", but the budget is {duration(self.budget)}, of which {duration(spent)} are "
                "used. Raise budget= (in seconds) to go on.",
                total,
            )
        shares = [(self.budget - spent) * cost.seconds / total.seconds for cost in costs]
        return [
            min(max(int(share), math.ceil(cost.seconds)), MAX_JOB_SECONDS)
            for share, cost in zip(shares, costs, strict=True)
        ]

    def _submit(self, record: JobRecord, pubs: list[EstimatorPub], number: int) -> BasePrimitiveJob:
        if self._directory is not None:
            record.path = next_record_path(self._directory.path, record.tag)
            self._records.append(record)
            record.save()
        seed = int(np.random.default_rng([self._seed, number]).integers(2**31))
        device, attempts = self._device, itertools.count()

        def attempt() -> BasePrimitiveJob:
            # The service may have taken the job before it turned a later request away.
            if next(attempts) and device.service and (job := find_job(device.service, record.tag)):
                return job
            return device.submit(pubs, record.tag, seed, record.shots, record.limit)

        try:
            with _explaining("The estimator did not accept a job", self._repeat):
                job = within_rate_limit(attempt)
        except InputError:
            self._forget(record)
            raise
        record.note_id(job)
        return job

    def _wait_for_all(self, orders: list[_Order]) -> None:
        """Record how every job ended before raising, so that one repeat mends them all."""
        errors = []
        for order in orders:
            if order.job is not None:
                try:
                    self._wait(order.record, order.job)
                except JobError as error:
                    errors.append(error)
        if errors:
            raise errors[0]

    def _wait(self, record: JobRecord, job: BasePrimitiveJob) -> None:
        try:
            # The body of a finished job's result is empty if it is late, or private and read.
            result = Retrying(
                retry=retry_if_result(lambda result: result is None),
                wait=wait_fixed(1),
                stop=stop_after_attempt(_READS_OF_A_RESULT),
                retry_error_callback=lambda _: None,
            )(within_rate_limit, job.result)
            record.note_result(result or ())
        except FSMetricError:
            raise
        except Exception as error:
            advice = self._after_error(record, job, error)
            raise _job_error(f"Job {record.job_id} gave no result", error, advice) from error
        good = result is not None and all(np.isfinite(values).all() for values in record.evs)
        self._close(record, job, "done" if good else "failed")
        if not good:
            fault = "an empty result" if result is None else "values that are not finite"
            raise JobError(f"Job {record.job_id} returned {fault}.{self._repeat}")

    def _after_error(self, record: JobRecord, job: BasePrimitiveJob, error: Exception) -> str:
        """Record a job that has ended for good, and return the remedy."""
        status = None
        with contextlib.suppress(Exception):
            status = job.status()
        status = getattr(status, "name", status)
        if status not in ("ERROR", "CANCELLED"):
            # The job may yet finish, and is paid for.
            again = f" If its result stays unreadable, delete {record.path} to buy it again."
            return self._repeat + (again if status == "DONE" and record.path else "")
        timed_out = type(error).__name__ == "RuntimeJobMaxTimeoutError"
        if status == "CANCELLED":
            record.seconds = 0.0
        elif timed_out and record.limit:
            record.seconds = record.limit
        self._close(record, job, "failed")
        remedy = " Raise budget=, and the estimator's max_execution_time if you have set one."
        return (remedy if timed_out else "") + self._repeat

    def _close(self, record: JobRecord, job: BasePrimitiveJob, state: str) -> None:
        record.state = state
        previous, self._last_result = self._last_result, monotonic()
        if self._device.service is None:
            record.final = True
        elif usage := read_usage(job):
            record.charge(usage)
        if previous is not None and self._device.bills_idle_time:
            record.charge(Usage(max(record.seconds, self._last_result - previous), final=True))
        record.save()
        if self._directory is None:
            self._ledger.add_unrecorded(record.seconds)

    @property
    def _repeat(self) -> str:
        if self._directory is None:
            return ""
        mode = ", in a new Session or Batch if this one has closed" if self._device.mode else ""
        return f" Earlier results are kept in {self._directory}; repeat the call to resume{mode}."


def _by_request(orders: list[_Order], field: str, requests: Sequence[Request]) -> list[np.ndarray]:
    pieces: list[dict[int, np.ndarray]] = [{} for _ in requests]
    for order in orders:
        for part, values in zip(order.parts, getattr(order.record, field), strict=True):
            asked = len(requests[part.request].experiment.observables)
            pieces[part.request][part.start] = values[:, -asked:]
    return [np.concatenate([piece[start] for start in sorted(piece)]) for piece in pieces]


def _job_error(what: str, error: Exception, advice: str) -> JobError:
    return JobError(f"{what}: {type(error).__name__}: {error}.{advice}")


@contextlib.contextmanager
def _explaining(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except FSMetricError:
        raise
    except Exception as error:
        # The runtime's errors share no base class, and other estimators raise their own.
        raise _job_error(what, error, advice) from error
