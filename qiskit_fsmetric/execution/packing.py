"""Dividing rows of angles among jobs: those on record first, then as few new ones as hold them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._billing import JOB_OVERHEAD_SECONDS, MAX_JOB_SHOTS, shot_seconds
from ..cost import Cost
from ..errors import LimitError
from .device import Device
from .experiment import Experiment
from .records import JobRecord

# From IBM's guide "Job limits".
MAX_JOB_SECONDS = 3 * 3600
MAX_JOB_INSTRUCTIONS = 26_800_000
# The runtime's client measures every qubit of the device, and decodes a bit into about two bytes.
MAX_JOB_BITS = 250_000_000
CALIBRATION_INSTRUCTIONS = 67
# Angles that are recomputed on another machine differ by rounding; no QPU resolves this.
SAME_ANGLE = 1e-9


class Request(NamedTuple):
    experiment: Experiment
    angles: np.ndarray


class Part(NamedTuple):
    """The rows from `start` to `stop` of the request with this index."""

    request: int
    start: int
    stop: int


def match_records(
    requests: Sequence[Request], records: Iterable[JobRecord]
) -> tuple[list[tuple[JobRecord, list[Part]]], list[Part]]:
    """Return the records that answer parts of the requests, and the parts that are left.

    Records are matched by their rows, so it does not matter how a step was once divided.
    """
    unanswered = [np.ones(len(angles), bool) for _, angles in requests]
    found = []
    for record in records:
        if not any(rows.any() for rows in unanswered):
            break
        left, parts = [rows.copy() for rows in unanswered], []
        for digest, block in zip(record.experiments, record.angles, strict=True):
            if (part := _locate(digest, block, requests, left)) is None:
                break
            left[part.request][part.start : part.stop] = False
            parts.append(part)
        else:
            unanswered = left
            found.append((record, parts))
    gaps = [
        Part(index, start, stop)
        for index, rows in enumerate(unanswered)
        for start, stop in np.flatnonzero(np.diff(np.pad(rows, 1))).reshape(-1, 2).tolist()
    ]
    return found, gaps


def fill_jobs(
    parts: Iterable[Part], experiments: Sequence[Experiment], device: Device, shots: int | None
) -> list[tuple[list[Part], Cost]]:
    """Fill jobs one after another, and return the parts and the cost of each."""
    sent = device.overhead(shots)
    limits = np.array([MAX_JOB_SHOTS, MAX_JOB_SECONDS, MAX_JOB_INSTRUCTIONS], float)
    calibration = sent.calibration_shots * shot_seconds(rep_delay=device.rep_delay)
    empty = Cost(
        1, int(sent.calibrations > 0), sent.calibration_shots, JOB_OVERHEAD_SECONDS + calibration
    )
    capacity = limits - [empty.shots, empty.seconds, sent.calibrations * CALIBRATION_INSTRUCTIONS]
    jobs: list[tuple[list[Part], Cost]] = []
    room = np.zeros(3)
    for index, start, stop in parts:
        row = experiments[index].row_cost(sent)
        instructions = row.circuits * sent.randomizations * experiments[index].instructions(sent)
        load = np.array([row.shots, row.seconds, instructions])
        if device.backend is None:
            load = np.zeros(3)
        elif (load > capacity).any():
            raise LimitError(
                f"One set of angles needs {row.shots:,} shots and {instructions:,} control "
                f"instructions, more than fit into a job ({MAX_JOB_SHOTS:,} shots, "
                f"{MAX_JOB_INSTRUCTIONS:,} instructions, three hours). Use fewer shots or terms."
            )
        while start < stop:
            if not jobs or (load > room).any():
                jobs.append(([], empty))
                room = capacity.copy()
                if device.measured_qubits:
                    decodable = MAX_JOB_BITS // device.measured_qubits - empty.shots
                    room[0] = min(room[0], max(decodable, row.shots))
            taken = int(min([stop - start, *(room[load > 0] // load[load > 0])]))
            held, cost = jobs[-1]
            jobs[-1] = ([*held, Part(index, start, start + taken)], cost + row * taken)
            room -= taken * load
            start += taken
    return jobs


def _locate(
    digest: str, block: np.ndarray, requests: Sequence[Request], unanswered: list[np.ndarray]
) -> Part | None:
    for index, (experiment, angles) in enumerate(requests):
        if experiment.digest != digest or angles.shape[1:] != block.shape[1:]:
            continue
        begins = unanswered[index] & (np.abs(angles - block[0]) <= SAME_ANGLE).all(axis=1)
        for start in np.flatnonzero(begins).tolist():
            rows = slice(start, start + len(block))
            if unanswered[index][rows].sum() == len(block) and np.allclose(
                angles[rows], block, rtol=0, atol=SAME_ANGLE
            ):
                return Part(index, start, rows.stop)
    return None
