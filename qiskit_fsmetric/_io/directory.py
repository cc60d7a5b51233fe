"""A directory in which work is saved as it finishes, by one process at a time."""

from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import DirectoryInUseError, InputError
from ..typing import FilePath
from .files import check_writable


class LockedDirectory:
    """Creates or reopens `path` for the `job` that will write the files `outputs`."""

    def __init__(self, path: FilePath, job: str, outputs: Iterable[str]) -> None:
        self.path = Path(path)
        self._lock = FileLock(self.path / "run.lock", timeout=0, thread_local=False)
        try:
            for name in outputs:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                check_writable(self.path / name)
            self._lock.acquire()
        except Timeout:
            raise DirectoryInUseError(f"Another {job} is using {self.path}.") from None
        except OSError as error:
            raise InputError(f"Cannot keep a {job} in {self.path}: {error.strerror}.") from error

    def release(self) -> None:
        self._lock.release()
