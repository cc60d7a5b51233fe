"""One line of a verdict."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .stage import Transcript

Level = Literal["good", "note", "warning", "bad"]


class Finding(NamedTuple):
    topic: str
    level: Level
    text: str


def device_name(report: Transcript) -> str:
    return (report.device and report.device.name) or "the device"
