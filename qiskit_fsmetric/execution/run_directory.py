"""Which directory a run has, and the identity and seed that it keeps there."""

import contextlib
import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from .._io.container import Header, read_container, restoring, write_container
from .._io.directory import LockedDirectory
from .._io.fingerprint import fingerprint
from ..errors import CheckpointError, DirectoryInUseError, InputError
from ..typing import FilePath
from .device import Device
from .records import read_job_record, read_job_records, record_paths

DEFAULT_ROOT = "fsmetric-runs"
IDENTITY_FILE, STATE_FILE = "run.safetensors", "state.safetensors"

# Default directories whose runs this process has completed. Repeating such a call asks for new
# results, whereas a restarted script meets its runs again in the same order.
_completed: set[Path] = set()
# In the same way for layers, which share a directory: the seeds there that this process has taken.
_taken_seeds: defaultdict[Path, set[int]] = defaultdict(set)


class RunDirectory:
    """Finds or makes the directory of a run, locks it, and checks that it holds this run.

    Args:
        arguments: All that defines the run, except its device and its length.
        placing: What the user chose of how its circuits are placed. Format 1 had no such choice.
        seed: Is recorded, unless the directory has one.
        shared: The directory serves several layers, each with a seed of its own.

    Attributes:
        seed: The recorded seed.
        settings_in_format_1: If the run began in that format, the settings that it hashed into
            the names of its experiments. Otherwise None.
    """

    def __init__(
        self,
        kind: str,
        arguments: Mapping[str, object],
        device: Device,
        placing: Mapping[str, object],
        checkpoint: FilePath | None,
        seed: int,
        *,
        shared: bool,
    ) -> None:
        if not isinstance(checkpoint, str | os.PathLike | None):
            raise InputError(f"checkpoint must be the path of a directory, not {checkpoint!r}.")
        self._kind, self._device, self._by_default = kind, device, checkpoint is None
        self._arguments = _digests(arguments)
        self._identity = self._arguments | _digests({**device.settings(), **placing})
        self._lock: LockedDirectory | None = (
            self._lock_default() if checkpoint is None else _lock(Path(checkpoint).expanduser())
        )
        self.path = self._lock.path
        try:
            header = self._header()
            taken = _taken_seeds[self.path] if shared else set()
            self._slot = next(n for n in itertools.count() if n not in taken)
            header["seeds"] += [seed] * (self._slot + 1 - len(header["seeds"]))
            write_container(self.path / IDENTITY_FILE, "run", header, {})
        except BaseException:
            self.release()
            raise
        taken.add(self._slot)
        self._shared = shared
        self.seed: int = header["seeds"][self._slot]
        self.settings_in_format_1: list[object] | None = header["settings_in_format_1"]

    def __str__(self) -> str:
        return _shown(self.path)

    def release(self) -> None:
        """Let others use the directory."""
        if self._lock is not None:
            self._lock.release()
            self._lock = None

    def finish(self) -> None:
        """Note that the run has come to its end."""
        header = _read_header(self.path) | {"finished": True}
        write_container(self.path / IDENTITY_FILE, "run", header, {})
        if self._by_default:
            _completed.add(self.path)

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        """If the block is interrupted, the next layer gets this one's seed and so resumes it."""
        taken = _taken_seeds[self.path] if self._shared else set()
        taken.discard(self._slot)
        yield
        taken.add(self._slot)

    def _header(self) -> Header:
        """The directory's header in today's format, or a new one."""
        new: Header = {
            "identity": self._identity,
            "backend": self._device.name,
            "seeds": [],
            "finished": False,
            "settings_in_format_1": None,
        }
        # A run that was refused before its first step has no claim on the directory.
        claimed = _has_begun(self.path) or _taken_seeds.get(self.path)
        if not ((self.path / IDENTITY_FILE).exists() and claimed):
            for placed_for_an_older_calibration in self.path.glob("circuit-*.safetensors"):
                placed_for_an_older_calibration.unlink()
            return new
        header = _read_header(self.path)
        if changed := self._differences(header):
            backend = header["backend"]
            where = "" if backend in (None, self._device.name) else f" on {backend}"
            raise InputError(
                f"{self.path} holds a run{where} that differs in: "
                f"{', '.join(changed)}. Repeat that run's arguments to resume it, or choose "
                "another checkpoint directory."
            )
        if _is_format_1(header):
            old = self._device.settings_in_format_1()
            return new | {"seeds": header["seeds"], "settings_in_format_1": old}
        return header

    def _differences(self, header: Header) -> list[str]:
        own = self._identity
        if _is_format_1(header):
            own = self._arguments | _digests({"estimator": self._device.settings_in_format_1()})
        return [name for name in own if header["identity"].get(name) != own[name]]

    def _lock_default(self) -> LockedDirectory:
        root = (Path.cwd() / DEFAULT_ROOT).resolve()
        runs = {path: h for path, h in _runs_under(root).items() if path not in _completed}
        same_kind = {p: h for p, h in runs.items() if p.name.startswith(f"{self._kind}-")}
        own = [path for path, header in same_kind.items() if not self._differences(header)]
        if not own:
            self._refuse_another_backend(same_kind, runs)
        name = f"{self._kind}-{fingerprint(self._identity)[:12]}"
        for path in itertools.chain(own, (root / f"{name}-{n}" for n in itertools.count(1))):
            # Two runs in one directory would each buy the same jobs.
            if path not in _completed:
                with contextlib.suppress(DirectoryInUseError):
                    return _lock(path)
        raise AssertionError("The numbers have no end.")

    def _refuse_another_backend(
        self, same_kind: Mapping[Path, Header], runs: Mapping[Path, Header]
    ) -> None:
        """`least_busy()` changes between restarts, and would have a script buy its runs again."""
        for path, header in same_kind.items():
            backend, differences = header["backend"], self._differences(header)
            by_device = ["estimator" if _is_format_1(header) else "backend"]
            if backend in (None, self._device.name) or differences != by_device:
                continue
            # A finished run counts if its script was cut off in a later one.
            unfinished = [path] * (not header["finished"]) + [
                other for other in runs if runs[other]["backend"] == backend and _is_waiting(other)
            ]
            for cut_off in filter(_is_idle, unfinished):
                raise InputError(
                    f"This run was begun on {backend}, where {_shown(cut_off)} is unfinished. To "
                    f'resume, use service.backend("{backend}"). To start anew on '
                    f"{self._device.name}, give a checkpoint= directory, or remove that one."
                )


def _digests(values: Mapping[str, object]) -> dict[str, str]:
    return {name: fingerprint(value) for name, value in values.items()}


def _lock(path: Path) -> LockedDirectory:
    return LockedDirectory(path.resolve(), "run", [IDENTITY_FILE])


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path)


def _has_begun(path: Path) -> bool:
    return (path / STATE_FILE).exists() or bool(record_paths(path))


def _is_waiting(path: Path) -> bool:
    return any(record.state in ("submitting", "submitted") for record in read_job_records(path))


def _is_idle(path: Path) -> bool:
    """Whether the run has bought jobs, and neither this process nor another is at work on it."""
    if _taken_seeds.get(path) or not record_paths(path):
        return False
    try:
        _lock(path).release()
    except DirectoryInUseError:
        return False
    return True


def _is_format_1(header: Header) -> bool:
    return "backend" not in header["identity"]


def _read_header(directory: Path) -> Header:
    header, _ = read_container(directory / IDENTITY_FILE, "run")
    with restoring(directory / IDENTITY_FILE):
        if _is_format_1(header):
            last = [read_job_record(path) for path in record_paths(directory)[-1:]]
            header["seeds"] = [header.pop("seed")]
            header["backend"] = last[0].backend if last else None
            header["finished"] = all(record.state == "done" for record in last)
    return header


def _runs_under(root: Path) -> dict[Path, Header]:
    """The runs that have begun, in the order of their numbers."""
    runs = {}
    for path in sorted(root.glob("*-*"), key=lambda path: (len(path.name), path.name)):
        # Another run's damage is not this one's concern; its own shows when it is opened by name.
        with contextlib.suppress(CheckpointError):
            if _has_begun(path):
                runs[path] = _read_header(path)
    return runs
