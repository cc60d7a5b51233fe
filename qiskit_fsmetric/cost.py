"""What a run costs on a QPU."""

from __future__ import annotations

from dataclasses import dataclass

# IBM's Open Plan grants ten minutes.
DEFAULT_BUDGET_SECONDS = 600.0


@dataclass(frozen=True)
class Cost:
    """Jobs, circuits, shots over all circuits, and estimated QPU seconds.

    Attributes:
        jobs: The number of jobs.
        circuits: The circuits over all jobs, with each shift and measurement basis.
        shots: The shots over all circuits.
        seconds: The estimated QPU time, as IBM bills it.
    """

    jobs: int = 0
    circuits: int = 0
    shots: int = 0
    seconds: float = 0.0

    def __add__(self, other: Cost) -> Cost:
        return Cost(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def __mul__(self, times: int) -> Cost:
        return Cost(*(times * part for part in vars(self).values()))

    __rmul__ = __mul__

    def __str__(self) -> str:
        return (
            f"{self.jobs:,} job{'s' * (self.jobs != 1)}, {self.circuits:,} circuits, "
            f"{self.shots:,} shots, about {duration(self.seconds)} of QPU time"
        )


def duration(seconds: float) -> str:
    """Return a time in the unit that suits it."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
