"""`fsmetric study`: the transpilation study of arXiv:2605.25552."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import FSMetricError, InputError
from .options import BackendOption, ObservableOption, given


def _list_option(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="LIST", help=help)


def study(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For tables and figures. A study resumes in it.")
    ],
    families: Annotated[
        str | None,
        _list_option(
            "--families",
            "--circuits",
            help="Families, or QPY and QASM files. Default: the paper's.",
        ),
    ] = None,
    qubits: Annotated[str, _list_option(help="Widths of the families.")] = "2,4,6,8,10",
    reps: Annotated[str, _list_option(help="Repetitions of the families.")] = "2,4,6,8,10",
    levels: Annotated[str, _list_option(help="Optimization levels.")] = "0,1,2,3",
    runs: Annotated[int, typer.Option(help="Independent runs of each circuit.")] = 5,
    backend: BackendOption = "fake_sherbrooke",
    observable: ObservableOption = None,
    seed: Annotated[int, typer.Option(help="Seed of every random choice.")] = 0,
    pairs: Annotated[int | None, typer.Option(help="Fidelity pairs. Default: 5000.")] = None,
    samples: Annotated[int | None, typer.Option(help="Gradient samples. Default: 500.")] = None,
    scaling: Annotated[bool, typer.Option(help="Fit how the variance falls with width.")] = True,
    scaling_qubits: Annotated[
        str | None, _list_option(help="Widths of that fit. Default: ten from 4 to 100.")
    ] = None,
    plots: Annotated[bool, typer.Option(help="Write the figures.")] = True,
    workers: Annotated[int | None, typer.Option(help="Processes. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
) -> None:
    """Measure what transpilation and noise do to families of circuits."""
    lists = {"qubits": qubits, "reps": reps, "levels": levels, "scaling_qubits": scaling_qubits}
    options: dict[str, Any] = {
        name: _numbers(name, text) for name, text in lists.items() if text is not None
    }
    options |= given(pairs=pairs, samples=samples)
    if not scaling:
        options["scaling_qubits"] = None

    from ..study import run_study, study_summary
    from .backends import read_backend
    from .observables import read_observable

    widths = [min(options["qubits"])]
    if families is not None:
        options["families"] = sources = _read_families(families)
        widths = [getattr(source, "num_qubits", widths[0]) for source in sources.values()]
    table = run_study(
        out,
        runs=runs,
        backend=read_backend(str(backend)),
        observable=None if observable is None else read_observable(observable, min(widths)),
        seed=seed,
        plots=plots,
        workers=workers,
        scheduler=scheduler,
        **options,
    )
    print(study_summary(table))
    print(f"Wrote {len(table)} rows to {out / 'results.csv'}.")
    failed = table[table.error.notna()]
    if len(failed):
        first = failed.iloc[0]
        raise FSMetricError(
            f"{len(failed)} of {len(table)} rows failed; see their error column. "
            f"The first is {first.family} on {first.qubits} qubits: {first.error}"
        )


def _items(name: str, text: str) -> list[str]:
    items = [item.strip() for item in text.split(",") if item.strip()]
    if not items:
        raise InputError(f"--{name} is empty.")
    return items


def _numbers(name: str, text: str) -> list[int]:
    option = name.replace("_", "-")
    items = _items(option, text)
    if not all(item.isdecimal() for item in items):
        raise InputError(f"--{option} must list whole numbers, such as 2,4,6, not {text!r}.")
    return [int(item) for item in items]


def _read_families(text: str) -> dict[str, Any]:
    """Name each circuit of a file after the file, and by its position if there are several."""
    from .._io.circuit_files import read_circuits
    from ..ansatz.registry import family_names

    sources: dict[str, Any] = {}
    for item in dict.fromkeys(_items("families", text)):
        path = Path(item)
        if item in family_names() or not (path.suffix or path.exists()):
            sources[item] = item
            continue
        circuits = read_circuits(path)
        for index, circuit in enumerate(circuits):
            sources[f"{item}[{index}]" if len(circuits) > 1 else item] = circuit
    return sources
