"""The QPU time that a run has spent: whatever its directory records, by any process."""

import contextlib
from pathlib import Path

from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

from .device import Device
from .records import JobRecord, read_job_record, record_paths
from .service import find_job, read_usage

# Waits of 1, 2, 4, 8 and 16 seconds.
_READS_OF_FIRST_USAGE = 6


class Ledger:
    """Adds up the records, and asks the service again for each usage that was not final."""

    def __init__(self, device: Device, directory: Path | None) -> None:
        self._device = device
        self._directory = directory
        self._records: dict[Path, JobRecord] = {}
        self._not_at_service: set[tuple[str, str]] = set()
        self._has_waited = False
        self._unrecorded = 0.0

    def add_unrecorded(self, seconds: float) -> None:
        """Count a simulated job of a run that has no directory."""
        self._unrecorded += seconds

    def spent(self) -> float:
        """Return the seconds of all jobs, failed and abandoned ones included."""
        if self._update() and not self._billed() and not self._has_waited:
            # Until one job is billed, nothing shows whether the estimates hold on this device.
            self._has_waited = True
            Retrying(
                retry=retry_if_result(bool),
                wait=wait_exponential(),
                stop=stop_after_attempt(_READS_OF_FIRST_USAGE),
                retry_error_callback=lambda _: None,
            )(self._update)
        return self._unrecorded + sum(map(self._charge, self._records.values()))

    def expected(self, estimate: float) -> float:
        """Return what a job will be charged, if the jobs so far were charged above their estimates.

        The excess may be a fixed time or a factor, and the smaller of the two is taken.
        """
        billed = self._billed()
        estimated = sum(record.estimate or 0.0 for record in billed)
        excess = sum(record.seconds for record in billed) - estimated
        return estimate + (excess * min(1 / len(billed), estimate / estimated) if excess > 0 else 0)

    def _billed(self) -> list[JobRecord]:
        return [r for r in self._records.values() if r.final and r.state == "done" and r.estimate]

    def _charge(self, record: JobRecord) -> float:
        if record.state == "submitting" and (record.tag, record.state) in self._not_at_service:
            return 0.0
        if record.final or record.state == "failed" or record.estimate is None:
            return record.seconds
        return max(record.seconds, self.expected(record.estimate))

    def _update(self) -> bool:
        """Read what has changed, and return whether a finished job's usage is still pending."""
        known, self._records, pending = self._records, {}, False
        for path in [] if self._directory is None else record_paths(self._directory):
            record = known.get(path)
            if record is None or not record.final:
                record = read_job_record(path)
                pending |= not record.final and self._ask_again(record)
            self._records[path] = record
        return pending

    def _ask_again(self, record: JobRecord) -> bool:
        service, usage = self._device.service, None
        if service is None or (record.tag, record.state) in self._not_at_service:
            return False
        # Without an answer the estimate stands, and the next check asks again.
        with contextlib.suppress(Exception):
            if (job := find_job(service, record.tag, record.job_id)) is None:
                self._not_at_service.add((record.tag, record.state))
            else:
                usage = read_usage(job)
        if usage is None:
            return False
        record.charge(usage)
        record.save()
        return record.state == "done" and not record.final
