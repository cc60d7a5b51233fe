"""Running many jobs so that no finished work is lost."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from joblib import cpu_count

from .._util.checks import check_count
from .._util.progress import progress
from ..errors import LimitError
from ..typing import Scheduler
from .directory import StudyDirectory
from .jobs import Job, Outcome
from .workers import run_here, run_on_dask, run_on_processes

MAX_JOBS = 100_000


def require_job_count(count: int, subject: str) -> None:
    """Refuse too many jobs, before they are built."""
    if count > MAX_JOBS:
        raise LimitError(f"{subject} would have {count:,} jobs; the limit is {MAX_JOBS:,}.")


def run_jobs(
    jobs: Sequence[Job | Outcome],
    directory: StudyDirectory | None = None,
    *,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    description: str = "Jobs",
) -> list[Outcome]:
    """Return each job's outcome, in the order of `jobs`, running only those not yet saved.

    Args:
        jobs: an Outcome among them stands for a job that could not be set up, and is passed on.
        directory: where each outcome is saved as soon as it is known.
        workers: the number of processes, by default one per core. One worker is this process.
        scheduler: a Dask Client, or a scheduler's address, to use in place of local processes.
    """
    workers = cpu_count() if workers is None else check_count("workers", workers)
    distinct = {job.key: job for job in jobs if isinstance(job, Job)}
    outcomes = {
        key: saved for key, job in distinct.items() if directory and (saved := directory.load(job))
    }
    # The order of the hashes mixes small and large jobs, which keeps the time left honest.
    pending = [distinct[key] for key in sorted(distinct.keys() - outcomes.keys())]
    workers = min(workers, len(pending))
    if scheduler is not None:
        finished = run_on_dask(pending, scheduler)
    else:
        finished = run_on_processes(pending, workers) if workers > 1 else run_here(pending)
    with closing(finished), progress(description, len(pending)) as advance:
        for job, outcome in finished:
            if directory:
                directory.save(job, outcome)
            outcomes[job.key] = outcome
            advance(1)
    return [outcomes[job.key] if isinstance(job, Job) else job for job in jobs]
