"""The `fsmetric` command. Command modules import heavy libraries only inside their functions."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from .._util.text import printable
from ..errors import FSMetricError
from .analyze import analyze
from .forecast import forecast
from .minimize import minimize
from .predict import predict
from .sculpt import sculpt
from .study import study
from .train import train

app = typer.Typer(add_completion=False, rich_markup_mode=None)

# Commands, in the order of the help text.
app.command()(analyze)
app.command()(forecast)
app.command()(minimize)
app.command()(sculpt)
app.command()(train)
app.command()(predict)
app.command()(study)

_INTERRUPTED = 130


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("qiskit-fsmetric"))
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find out whether a parameterised circuit will train on real hardware, and help it train."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = typer.main.get_command(app)(arguments, "fsmetric", standalone_mode=False)
    except typer.TyperException as error:
        return _fail(error.format_message())
    except FSMetricError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return _fail("Out of memory.")
    except KeyboardInterrupt:
        status = _INTERRUPTED
    return _fail("Interrupted.", status) if status == _INTERRUPTED else status or 0


def console_script() -> int:
    """Run `main` as a process of its own."""
    # Imports leave many lasting objects, which the collector would scan again and again,
    # and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    return main()


def _fail(message: str, status: int = 2) -> int:
    print(f"fsmetric: {printable(message)}", file=sys.stderr)
    return status
