"""The errors that this package raises."""

from .cost import Cost


class FSMetricError(Exception):
    """Base of every error that this package raises."""


class InputError(FSMetricError, ValueError):
    """An argument, option or file is not valid."""


class UnsupportedCircuitError(FSMetricError):
    """The circuit does not prepare a pure state that depends on its parameters."""


class LimitError(FSMetricError):
    """The work would pass a limit on width, memory or time, and was not started."""


class WorkLimitError(LimitError):
    """The limit that would be passed is the one on time."""


class CheckpointError(InputError):
    """A checkpoint is missing, damaged, of another kind or from a newer release."""


class BudgetError(LimitError):
    """The run would pass its budget of QPU time. `cost` is what was refused."""

    def __init__(self, message: str, cost: Cost | None = None) -> None:
        super().__init__(message)
        self.cost = cost


class JobError(FSMetricError):
    """A job was refused, failed, was cancelled or could not be fetched."""


class StateChangedError(FSMetricError, AssertionError):
    """A stage changed the circuit's state, or that could not be checked."""


class DirectoryInUseError(InputError):
    """Another process, or another call in this one, holds the directory."""
