"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
import secrets
from pathlib import Path

from ..errors import InputError


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse an output path before the work whose result it is to hold."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a directory.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the directory {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")
    return path


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Replace the file at `path` with `content` in one step."""
    path = check_writable(path).resolve()
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)
