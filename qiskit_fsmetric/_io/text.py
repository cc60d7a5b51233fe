"""From a user's file to bytes and to text, for every reader."""

import io
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import InputError, LimitError
from ..typing import FilePath

# Left to choose among all code pages, the library reads a short "São Paulo" as Chinese.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_bytes(path: FilePath, most_mib: int) -> bytes:
    """Return the content of a file or a pipe, unless it is larger than the limit."""
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(most_mib * 2**20 + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from error
    if len(content) > most_mib * 2**20:
        raise LimitError(f"the file is larger than the limit of {most_mib} MiB.")
    return content


def decode(content: bytes) -> str:
    """Return the text, with \\n at the end of each line and each accent on its letter."""
    # Numbers and symbols look like noise to the library's tests for prose. With those tests cut
    # down to one character, it takes the first encoding that decodes the whole file.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return unicodedata.normalize("NFC", io.StringIO(str(match), newline=None).read())


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name before the message of a refusal."""
    try:
        yield
    except (InputError, LimitError) as error:
        raise type(error)(f"{path}: {error}") from error
