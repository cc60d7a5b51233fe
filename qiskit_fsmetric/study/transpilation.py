"""The experiment of arXiv:2605.25552, for any circuits and device."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd
from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from .._io.table_output import write_table
from .._ir import hermitian_observable
from .._util.checks import check_count
from ..ansatz.registry import STUDY_FAMILIES
from ..errors import InputError
from ..measures import Options
from ..typing import Families, FilePath, ObservableLike, Scheduler
from .directory import StudyDirectory, study_directory
from .grid import grid_job, grid_rows, grid_table
from .overheads import BINS, PAIRS, SAMPLES
from .runner import require_job_count, run_jobs
from .scaling import WIDTHS, Scaling, measure_scaling
from .subjects import build_subjects, read_sources

SIZES = (2, 4, 6, 8, 10)
FIGURES = ("qubits", "depth", "kl_overhead", "variance_overhead", "split", "retained", "tradeoff")
_FILES = (
    *("results.csv", "scaling.csv", "scaling_fits.csv", "scaling.png"),
    *(f"{name}.png" for name in FIGURES),
)


def run_study(
    out: FilePath | None = None,
    *,
    families: Families = STUDY_FAMILIES,
    qubits: Iterable[int] = SIZES,
    reps: Iterable[int] = SIZES,
    levels: Iterable[int] = (0, 1, 2, 3),
    runs: int = 5,
    backend: BackendV2 | Target | None = None,
    observable: ObservableLike | None = None,
    seed: int = 0,
    pairs: int = PAIRS,
    samples: int = SAMPLES,
    scaling_qubits: Iterable[int] | None = WIDTHS,
    plots: bool = True,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
) -> pd.DataFrame:
    """Return one row for each family, width, number of reps, run and optimization level.

    Args:
        out: A directory for the tables and figures, in which an interrupted study resumes.
        families: Names, circuits or functions `(num_qubits, reps)`, listed or mapped by name.
        qubits: The widths at which each family is built.
        reps: Its numbers of repetitions.
        levels: The transpiler's optimization levels.
        runs: Repeats of each circuit, each with its own samples and transpiler seed.
        backend: By default FakeSherbrooke.
        observable: For the gradient variance and what noise retains of it, on the first qubits of
            each circuit. The paper's overhead is always for Z on qubit 0, which is the default.
        seed: The seed from which each run's is derived.
        pairs: Pairs of states for each KL divergence.
        samples: Gradients for each of the paper's variances.
        scaling_qubits: With `out`, the widths of `width_scaling` at the fewest reps, or None.
        plots: With `out`, whether to write the figures too.
        workers: Local processes, by default one for each core.
        scheduler: A Dask Client or a scheduler's address, in place of local processes.

    Returns:
        The table, which with `out` is also results.csv. A job that failed has an `error`.

    Raises:
        InputError: For a setting that is not valid, or a directory that is in use.
        LimitError: For more than 100,000 jobs.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> table = fsm.run_study(families=["ttn"], qubits=[2], reps=[1], runs=1, workers=1)
        >>> table["level"].tolist()
        [0, 1, 2, 3]
    """
    sources = read_sources(families)
    qubits, reps = _counts("qubits", qubits), _counts("reps", reps)
    levels = _counts("levels", levels, minimum=0)
    if max(levels) > 3:
        raise InputError(f"The optimization levels are 0 to 3, not {max(levels)}.")
    widths = None if scaling_qubits is None else _counts("scaling_qubits", scaling_qubits)
    runs, seed = check_count("runs", runs), check_count("seed", seed, minimum=0)
    require_job_count(len(sources) * len(qubits) * len(reps) * runs, "The study")
    subjects = build_subjects(sources, qubits, reps)
    backend = _default_backend() if backend is None else backend
    if not isinstance(backend, BackendV2 | Target):
        raise InputError(f"backend must be a backend or a Target, not {backend!r}.")
    terms = _sparse_terms(observable, min(subject.qubits for subject in subjects))
    counts = {
        "pairs": check_count("pairs", pairs, 2),
        "samples": check_count("samples", samples, 3),
    }
    target = getattr(backend, "target", backend)
    settings = {"target": target, "levels": levels, "terms": terms, **counts}
    where: Options = {
        "workers": None if workers is None else check_count("workers", workers),
        "scheduler": scheduler,
    }
    with study_directory(out, "study", _FILES) as directory:
        cells = [(subject, run, seed) for subject in subjects for run in range(runs)]
        outcomes = run_jobs(
            [grid_job(*cell, settings) for cell in cells], directory, description="Study", **where
        )
        paired = zip(cells, outcomes, strict=True)
        table = grid_table([row for cell, done in paired for row in grid_rows(*cell, levels, done)])
        if directory:
            scaling = measure_scaling(sources, widths or (), min(reps), seed, directory, **where)
            described = {
                "families": list(sources),
                "qubits": qubits,
                "reps": reps,
                "levels": levels,
            }
            described |= {"runs": runs, "backend": getattr(backend, "name", None), "seed": seed}
            described |= {"observable": terms, "bins": BINS, **counts, "scaling_qubits": widths}
            _write(directory, described, table, scaling, plots)
    return table


def width_scaling(
    families: Families = STUDY_FAMILIES,
    *,
    qubits: Iterable[int] = WIDTHS,
    reps: int = 2,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
) -> Scaling:
    """Fit how gradient variance falls with width, for Z on the middle qubit and Z on all.

    Args:
        families: Names or functions `(num_qubits, reps)`, listed or mapped by name.
        qubits: The widths.
        reps: The number of repetitions, at every width.
        seed: Of the samples.
        workers: Local processes, by default one for each core.
        scheduler: A Dask Client or a scheduler's address, in place of local processes.

    Returns:
        The variances, and an exponential and a polynomial law fitted to them.

    Raises:
        InputError: For an unknown family or a size that is not valid.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> len(fsm.width_scaling(["ttn"], qubits=[2, 4, 6], workers=1).points)
        6
    """
    sources = read_sources(families)
    for name, source in sources.items():
        if isinstance(source, QuantumCircuit):
            raise InputError(f"{name} has one width. Give a function (num_qubits, reps) instead.")
    sizes = _counts("qubits", qubits), check_count("reps", reps), check_count("seed", seed, 0)
    return measure_scaling(sources, *sizes, None, workers=workers, scheduler=scheduler)


def _write(
    directory: StudyDirectory, settings: dict, table: pd.DataFrame, scaling: Scaling, plots: bool
) -> None:
    # What other settings left behind must not stand beside these results. Its jobs are kept.
    for name in _FILES[1:]:
        (directory.path / name).unlink(missing_ok=True)
    write_table(directory.path / "results.csv", table)
    directory.record_settings(settings)
    if len(scaling.points):
        write_table(directory.path / "scaling.csv", scaling.points)
        write_table(directory.path / "scaling_fits.csv", scaling.fits)
    if plots:
        from ..render.style import save_figure
        from .plots import plot_scaling, plot_study

        if table.error.isna().any():
            for name in FIGURES:
                save_figure(plot_study(table, name), directory.path / f"{name}.png")
        if (scaling.points.total > 0).any():
            save_figure(plot_scaling(scaling), directory.path / "scaling.png")


def _counts(name: str, values: int | Iterable[int], minimum: int = 1) -> list[int]:
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    counts = sorted({check_count(f"Each of {name}", value, minimum) for value in listed})
    if not counts:
        raise InputError(f"{name} must not be empty.")
    return counts


def _sparse_terms(
    observable: ObservableLike | None, narrowest: int
) -> list[tuple[str, list[int], float]]:
    """Check the observable, and free it from its width."""
    checked = hermitian_observable("Z" if observable is None else observable)
    terms = [(label, wires, float(c.real)) for label, wires, c in checked.to_sparse_list()]
    highest = max((wire for _, wires, _ in terms for wire in wires), default=0)
    if highest >= narrowest:
        raise InputError(
            f"The observable acts on qubit {highest}, but the narrowest circuit has {narrowest}."
        )
    return terms


def _default_backend() -> BackendV2:
    from qiskit_ibm_runtime.fake_provider import FakeSherbrooke

    return FakeSherbrooke()
