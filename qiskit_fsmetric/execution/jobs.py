"""Buying expectation values: each job once, within the limits and the budget."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np
from qiskit.primitives import BasePrimitiveJob

from .._billing import JOB_OVERHEAD_SECONDS, MAX_JOB_SHOTS
from ..cost import Cost, duration
from ..errors import BudgetError, FSMetricError, JobError, LimitError
from .device import Device
from .experiment import Experiment
from .records import JobRecord, read_job_records, record_path

MAX_JOB_SECONDS = 3 * 3600.0


class Request(NamedTuple):
    experiment: Experiment
    angles: np.ndarray


class Part(NamedTuple):
    """Some rows of the request with this index."""

    request: int
    rows: slice


class Jobs:
    """Answers requests from the records where it can, and from the device where it must.

    Attributes:
        count: Jobs that this run has used, whether bought now or earlier.
        spent: Their QPU seconds.
        used: The tags of the recorded ones. No result serves twice in a run.
    """

    def __init__(self, device: Device, directory: Path | None, budget: float, seed: int) -> None:
        self._device = device
        self._directory = directory
        self._budget = budget
        self._seed = seed
        self._records = [] if directory is None else read_job_records(directory)
        self._announced = False
        self._last_result: float | None = None
        self.count = 0
        self.spent = 0.0
        self.used: set[str] = set()

    def cost(self, sizes: Sequence[tuple[Experiment, int]]) -> Cost:
        """Return the cost of one call of `estimate` with so many rows of each experiment."""
        return sum((cost for _, cost in self._split(sizes)), Cost())

    def announce(self, cost: Cost, subject: str) -> None:
        """State a cost on standard error, or refuse it if it is over the budget."""
        self._require_budget(cost, subject, spent=0.0)
        self._announced = True
        if self._device.backend is None or self._device.exact:
            return
        text = f"{subject} on {self._device.name}: {cost}"
        if not self._device.paid:
            text += " (simulated, so free)"
        if self._directory is not None:
            text += f". Records: {self._shown_directory}"
        if self._records:
            text += f" ({len(self._records)} jobs from before, reused where they match)"
        print(f"{text}.", file=sys.stderr)

    def estimate(self, requests: Sequence[Request]) -> list[np.ndarray]:
        """Return the values, (rows, observables), of each experiment at its rows of angles."""
        jobs = self._split([(experiment, len(angles)) for experiment, angles in requests])
        contents = [
            [requests[k]._replace(angles=requests[k].angles[rows]) for k, rows in parts]
            for parts, _ in jobs
        ]
        total = sum((cost for _, cost in jobs), Cost())
        if not self._announced:
            self.announce(total, "The first call")
        records: list[JobRecord] = []
        for content, (_, cost) in zip(contents, jobs, strict=True):
            records.append(self._record_for(content, cost, taken=records))
        if any(record.state == "submitting" for record in records):
            lost = sum(record.seconds for record in self._records if record.state == "failed")
            self._require_budget(total, "The next step", self.spent + lost)
        # All jobs enter the queue before the first wait, so that a batch runs them together.
        running = [
            None if record.state == "done" else self._start(record, content, self.count + offset)
            for offset, (record, content) in enumerate(zip(records, contents, strict=True))
        ]
        values: list[list[np.ndarray]] = [[] for _ in requests]
        for record, job, (parts, _) in zip(records, running, jobs, strict=True):
            if job is not None:
                self._wait(record, job)
            for part, evs in zip(parts, record.evs, strict=True):
                values[part.request].append(evs)
        self.count += len(records)
        self.spent += sum(record.seconds for record in records)
        self.used.update(record.tag for record in records if record.path is not None)
        return [np.concatenate(pieces) for pieces in values]

    def _split(self, sizes: Sequence[tuple[Experiment, int]]) -> list[tuple[list[Part], Cost]]:
        """Fill jobs one after another. Time follows IBM's guide to workload usage."""
        shots, copies, extra = self._device.overhead()
        jobs: list[tuple[list[Part], Cost]] = []
        for index, (experiment, rows) in enumerate(sizes):
            circuit = Cost(0, 1, shots, shots * experiment.shot_seconds)
            row = circuit * (experiment.bases * copies)
            start = 0
            while start < rows:
                if not jobs or self._room(jobs[-1][1], row, rows) < 1:
                    jobs.append(([], Cost(1, 0, 0, JOB_OVERHEAD_SECONDS) + circuit * extra))
                parts, cost = jobs[-1]
                taken = self._room(cost, row, rows - start)
                if taken < 1:
                    raise LimitError(
                        f"One set of angles needs {row.shots:,} shots, more than fit into a job "
                        f"({MAX_JOB_SHOTS:,} shots, three hours). Use fewer shots or Pauli terms."
                    )
                jobs[-1] = ([*parts, Part(index, slice(start, start + taken))], cost + row * taken)
                start += taken
        return jobs

    def _room(self, filled: Cost, row: Cost, wanted: int) -> int:
        if self._device.backend is None:
            return wanted
        by_time = int((MAX_JOB_SECONDS - filled.seconds) / row.seconds)
        return min(wanted, by_time, (MAX_JOB_SHOTS - filled.shots) // row.shots)

    def _require_budget(self, cost: Cost, subject: str, spent: float) -> None:
        if spent + cost.seconds > self._budget:
            used = f", of which {duration(spent)} are used" if spent else ""
            raise BudgetError(
                f"{subject} needs {cost}, but the budget is {duration(self._budget)}{used}. "
                "Use fewer steps or shots, or SPSA, or raise budget= (in seconds).",
                cost,
            )

    def _record_for(self, content: list[Request], cost: Cost, taken: list[JobRecord]) -> JobRecord:
        digests = [experiment.digest for experiment, _ in content]
        angles = [rows for _, rows in content]
        for record in self._records:
            if (
                record.tag not in self.used
                and record not in taken
                and record.answers(digests, angles)
            ):
                return record
        return JobRecord(self._device.name, digests, angles, cost.seconds)

    def _start(self, record: JobRecord, content: list[Request], number: int) -> BasePrimitiveJob:
        if record.path is not None and (job := self._find(record)) is not None:
            return job
        pubs = [experiment.pub(angles) for experiment, angles in content]
        if record.path is None and self._directory is not None:
            record.path = record_path(self._directory, len(self._records), record.tag)
            self._records.append(record)
            record.save()
        seed = int(np.random.default_rng([self._seed, number]).integers(2**31))
        with self._explaining("The estimator did not accept a job"):
            job = self._device.submit(pubs, record.tag, seed)
        _note_id(record, job)
        return job

    def _find(self, record: JobRecord) -> BasePrimitiveJob:
        """The job of an unfinished record, or None if it has to be submitted."""
        service = self._device.service
        again = f"to buy it again, delete {record.path}"
        if service is None:
            if self._device.paid and record.job_id is not None:
                raise JobError(f"Job {record.job_id} cannot be fetched from this backend; {again}.")
            return None
        with self._explaining(f"Cannot fetch job {record.job_id or record.tag} ({again})"):
            if record.job_id is not None:
                return service.job(record.job_id)
            job = next(iter(service.jobs(job_tags=[record.tag])), None)
        if job is not None:
            _note_id(record, job)
        return job

    def _wait(self, record: JobRecord, job: BasePrimitiveJob) -> None:
        with self._explaining(f"Job {record.job_id} gave no result"):
            try:
                result = job.result()
            except Exception:
                # Any other fault leaves the job pending: it may yet finish, and is paid for.
                status = job.status()
                if getattr(status, "name", status) in ("ERROR", "CANCELLED"):
                    record.state, record.seconds = "failed", self._usage(job)
                    record.save()
                raise
            evs = [np.asarray(pub.data.evs, dtype=np.float64) for pub in result]
            stds = [np.asarray(pub.data.stds, dtype=np.float64) for pub in result]
        finite = all(np.isfinite(values).all() for values in evs)
        record.evs, record.stds, record.state = evs, stds, "done" if finite else "failed"
        record.seconds = max(self._usage(job) or record.seconds, self._idle_time())
        record.save()
        if not finite:
            raise JobError(
                f"Job {record.job_id} returned values that are not finite.{self._advice}"
            )

    def _usage(self, job: BasePrimitiveJob) -> float:
        """The QPU seconds that the service reports, or 0."""
        if self._device.paid:
            with contextlib.suppress(Exception):
                return float(job.usage())
        return 0.0

    def _idle_time(self) -> float:
        previous, self._last_result = self._last_result, monotonic()
        billed = previous is not None and self._device.bills_idle_time
        return self._last_result - (previous or 0.0) if billed else 0.0

    @property
    def _shown_directory(self) -> Path | None:
        directory, here = self._directory, Path.cwd()
        inside = directory is not None and here in directory.parents
        return directory.relative_to(here) if directory and inside else directory

    @property
    def _advice(self) -> str:
        if self._directory is None:
            return ""
        return f" Earlier results are kept in {self._shown_directory}; repeat the call to resume."

    @contextlib.contextmanager
    def _explaining(self, what: str) -> Iterator[None]:
        try:
            yield
        except FSMetricError:
            raise
        except Exception as error:
            # The runtime's errors share no base class, and other estimators raise their own.
            raise JobError(f"{what}: {type(error).__name__}: {error}.{self._advice}") from error


def _note_id(record: JobRecord, job: BasePrimitiveJob) -> None:
    record.state, record.job_id = "submitted", str(job.job_id())
    record.save()
