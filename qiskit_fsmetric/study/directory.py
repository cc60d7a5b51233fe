"""The directory that holds a study: its finished jobs, its settings and its tables."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .._io.container import Header
from .._io.directory import LockedDirectory
from .._io.files import write_atomically
from ..errors import InputError
from ..typing import FilePath
from .jobs import FORMAT_VERSION, RELEASES, Job, Outcome

MANIFEST = "manifest.json"


class StudyDirectory(LockedDirectory):
    """Creates or reopens `path` for a study of one `kind` that will write the files `outputs`."""

    def __init__(self, path: FilePath, kind: str, outputs: Sequence[str]) -> None:
        self.path, self.kind = Path(path), kind
        if is_new := not (self.path / MANIFEST).exists():
            self._refuse_to_replace(outputs)
        else:
            read_settings(self.path, kind)
        super().__init__(path, kind, [*outputs, "jobs/any.json"])
        if is_new:
            self.record_settings({})

    def record_settings(self, settings: Mapping[str, object]) -> None:
        """Note the settings behind the tables. Call it when they are written."""
        manifest = {"format": f"fsmetric-{self.kind}", "version": FORMAT_VERSION}
        content = {**manifest, "releases": RELEASES, "settings": settings}
        write_atomically(self.path / MANIFEST, json.dumps(content, indent=2) + "\n")

    def load(self, job: Job) -> Outcome | None:
        """Return the job's saved result. One that failed, or is damaged, has to run again."""
        for since in (job.kind.since, *job.kind.earlier):
            key = job.key_since(since)
            with suppress(OSError, ValueError, KeyError, TypeError):
                record = json.loads(self._file(key).read_bytes())
                if record["key"] == key and record["error"] is None:
                    return Outcome(record["result"], since=since)
        return None

    def save(self, job: Job, outcome: Outcome) -> None:
        record = {
            "version": FORMAT_VERSION,
            "key": job.key,
            "since": job.kind.since,
            "label": job.label,
            "result": outcome.result,
            "error": outcome.error,
        }
        write_atomically(self._file(job.key), json.dumps(record))

    def _file(self, key: str) -> Path:
        return self.path / "jobs" / f"{key}.json"

    def _refuse_to_replace(self, outputs: Sequence[str]) -> None:
        for name in outputs:
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} was not written by fsmetric and would be replaced. "
                    "Choose another directory."
                )


@contextmanager
def study_directory(
    path: FilePath | None, kind: str, outputs: Sequence[str]
) -> Iterator[StudyDirectory | None]:
    """Hold the directory, if there is one, until the block ends."""
    directory = None if path is None else StudyDirectory(path, kind, outputs)
    try:
        yield directory
    finally:
        if directory:
            directory.release()


def read_settings(directory: FilePath, kind: str) -> Header:
    """Return the settings of the study of this `kind` in `directory`."""
    path = Path(directory) / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        found, version, settings = manifest["format"], manifest["version"], manifest["settings"]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by fsmetric.") from error
    if found != f"fsmetric-{kind}":
        raise InputError(f"{path} belongs to a {found!r}, not to a 'fsmetric-{kind}'.")
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has version {version!r}; this release reads {FORMAT_VERSION}.")
    return settings
