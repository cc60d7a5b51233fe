import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from qiskit_fsmetric._util import progress as _progress
from qiskit_fsmetric._util.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def everything_is_slow(monkeypatch):
    monkeypatch.delenv("FSMETRIC_PROGRESS", raising=False)
    monkeypatch.setattr(_progress, "BAR_AFTER_SECONDS", 0)
    monkeypatch.setattr(_progress, "LINE_EVERY_SECONDS", 0)


def test_short_work_is_silent(capsys, monkeypatch):
    monkeypatch.delenv("FSMETRIC_PROGRESS")
    monkeypatch.setattr(_progress, "LINE_EVERY_SECONDS", 0)
    with progress("quick", 2) as advance:
        advance(2)
    assert capsys.readouterr() == ("", "")


@pytest.mark.usefixtures("everything_is_slow")
def test_a_log_gets_plain_lines(capsys):
    with progress("outer", 4) as outer, progress("inner") as inner:
        outer(1)
        inner()
    out, err = capsys.readouterr()
    assert not out
    assert err.splitlines()[-1].startswith("outer: 25%, ")
    assert err.endswith(" left; inner\n")


@pytest.mark.usefixtures("everything_is_slow")
def test_work_that_never_advances_is_shown(monkeypatch):
    written = threading.Event()

    class Log(io.StringIO):
        def write(self, text):
            written.set()
            return len(text)

    monkeypatch.setattr(sys, "stderr", Log())
    with progress("one long step", 1):
        assert written.wait(30)


@pytest.mark.usefixtures("everything_is_slow")
def test_threads_share_one_display_which_ends_with_them(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")

    def work(index):
        with progress(f"[bold]job {index}", 3) as advance:
            for _ in range(3):
                advance()

    with progress("all", 4), ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert "[bold]job 3" in terminal.getvalue()
    assert sys.stderr is terminal
