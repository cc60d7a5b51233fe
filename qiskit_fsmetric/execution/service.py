"""Asking IBM's service for a job and its usage, within its rate limit."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from qiskit.primitives import BasePrimitiveJob
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from .._compat import http_status

if TYPE_CHECKING:
    from qiskit_ibm_runtime import QiskitRuntimeService

TOO_MANY_REQUESTS = 429
# Waits of 1, 2, 4, ... and then 60 seconds: ten minutes in all.
_ATTEMPTS = 16

Answer = TypeVar("Answer")


class Usage(NamedTuple):
    """The QPU seconds charged so far. They are `final` some time after the job has ended."""

    seconds: float
    final: bool


def within_rate_limit(request: Callable[[], Answer]) -> Answer:
    """Make a request, and again after a wait for as long as the service says that it is early."""
    return Retrying(
        retry=retry_if_exception(lambda error: http_status(error) == TOO_MANY_REQUESTS),
        wait=wait_exponential(max=60),
        stop=stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )(request)


def find_job(
    service: QiskitRuntimeService, tag: str, job_id: str | None = None
) -> BasePrimitiveJob | None:
    """Return the job with this id or tag from any instance of the account, or None."""
    from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound

    def search() -> BasePrimitiveJob | None:
        if job_id is not None:
            # This looks only in the instances that the service object has used.
            with contextlib.suppress(RuntimeJobNotFound):
                return service.job(job_id)
        instances = [service.active_instance(), *(each["crn"] for each in service.instances())]
        for instance in dict.fromkeys(instances):
            for job in service.jobs(job_tags=[tag], instance=instance):
                return job
        return None

    return within_rate_limit(search)


def read_usage(job: BasePrimitiveJob) -> Usage | None:
    """Return the job's usage, or None if the service cannot be asked. No result is lost for it."""
    with contextlib.suppress(Exception):
        usage = job.metrics().get("usage", {})
        seconds = usage.get("qpu_charge_time_seconds")
        final = seconds is not None and usage.get("status", "pending") != "pending"
        return Usage(float(seconds or 0), final)
    return None
