"""The λ sweep of arXiv:2506.21940, section V, with the controls that it needs."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from .. import ansatz
from .._io.container import Header
from .._io.files import write_atomically
from .._io.fingerprint import fingerprint
from .._io.table_output import write_table
from .._util.checks import check_array, check_choice, check_count
from ..errors import FSMetricError, InputError
from ..ml import HybridModel, Projection, check_data, prepare
from ..sculpture import HALF_TURN, feature_names, input_range
from ..typing import FeatureScale, FilePath, Objective, ParametersLike, Scheduler
from .directory import StudyDirectory, read_settings, study_directory
from .jobs import Job, JobKind, Outcome
from .runner import require_job_count, run_jobs
from .sweep_result import NO_META, SCULPTURE, TASKS, UNTRAINED, Sweep
from .sweep_runs import CLASSICAL, HYBRID, MODELS, RESCALED_HYBRID, DataSplit, checked_labels

META_SCALES = {"default": (0.05, 0.1, 0.25, 0.5, 1.0), "paper": np.arange(1, 21) / 20}
PAPER_OPTIONS: Header = {
    "objective": "block-diag",
    "meta_steps": 100,
    "meta_fit_scale": 1.0,
    "task_start": "uniform",
    "epochs": 20,
}


class SweepKeywords(TypedDict, total=False):
    """The options of the models that a sweep passes on."""

    objective: Objective
    meta_steps: int | None
    meta_fit_scale: float | None
    task_start: Literal["small", "uniform"]
    epochs: int
    ansatz: Sequence[QuantumCircuit | ParametersLike] | None
    scaling: FeatureScale | None
    missing: Literal["refuse", "fill"]
    batch_size: int
    learning_rate: float
    readout_learning_rate: float
    clip: float


OPTIONS = tuple(SweepKeywords.__annotations__)
FIGURE_FILE = "sweep.png"
OUTPUTS = ("results.csv", "epochs.csv", "summary.csv", FIGURE_FILE)
SCORES = ("loss", "gradient_norm", "log_kappa", "validation_loss")


class OtherResultsError(InputError):
    """The directory holds the sweep of another table."""


@dataclass(frozen=True)
class _Run:
    model: str
    meta_scale: float
    split: int
    job: Job

    def keys(self) -> Header:
        return {"model": self.model, "meta_scale": self.meta_scale, "split": self.split}

    def checkpoint(self) -> str:
        model = self.model.split()[0] if self.meta_scale else "plain"
        name = f"{model}-{self.meta_scale:g}-split{self.split}-{self.job.key[:8]}"
        return f"checkpoints/{name}.safetensors"


def meta_scale_sweep(
    X: ArrayLike,
    y: ArrayLike,
    *,
    task: Literal["classification", "regression"] = "classification",
    meta_scales: ArrayLike | None = None,
    splits: int = 5,
    protocol: Literal["default", "paper"] = "default",
    out: FilePath | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    **options: Unpack[SweepKeywords],
) -> Sweep:
    """Train a hybrid model at each λ on several splits of the rows, beside its controls.

    The controls are λ = 0, an untrained meta-model at each λ, a linear model, and the majority
    class or the mean. Each split trains on 60% of the rows, chooses λ on 20% and tests on 20%.

    Args:
        X, y: (rows, features) and (rows,), as the models take them.
        task: "classification" trains a HybridClassifier, and "regression" a HybridRegressor.
        meta_scales: The values of λ. 0 always runs.
        splits: How often the rows are divided, each time with a seed of its own.
        protocol: "paper" sets the paper's circuit, objective, start and dense grid of λ.
        out: A directory for the tables and a checkpoint of each run. The same call resumes there.
        seed: Of the splits and the models.
        workers, scheduler: The number of local processes, or a Dask Client or address.
        options: For the models. They take precedence over the protocol.

    Returns:
        A row for each run, their histories and a summary.

    Raises:
        InputError: If an argument is not valid, or `out` holds the sweep of other data.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> meta_scale_sweep(X, y, meta_scales=[0], splits=1, epochs=2, workers=1).summary.model[1]
        'logistic regression'
    """
    check_choice("protocol", protocol, META_SCALES)
    model_file = TASKS[check_choice("task", task, TASKS)].file
    scales = check_array(
        "meta_scales", META_SCALES[protocol] if meta_scales is None else meta_scales
    )
    if not scales.size or (scales < 0).any():
        raise InputError(
            f"meta_scales must be one or more values of 0 or more, not {meta_scales!r}."
        )
    splits, seed = check_count("splits", splits), check_count("seed", seed, minimum=0)
    positive = np.unique(scales[scales > 0]).tolist()
    require_job_count(splits * (2 * len(positive) + 3), "The sweep")
    for name in options:
        check_choice("option", name, OPTIONS)
    model = MODELS[task]().set_params(**(PAPER_OPTIONS if protocol == "paper" else {}) | options)
    features, labels = check_data(model, X, y, reset=True)
    labels = checked_labels(labels, task)
    kind, arguments = _job_arguments(model, X, y, protocol)
    seeds = np.random.SeedSequence(seed).generate_state(splits).tolist()
    categories = model.columns_.categories
    data = [DataSplit.draw(features, feature_names(X), labels, s, categories, task) for s in seeds]
    runs = list(_runs(data, positive, kind, arguments))
    settings = {"protocol": protocol, "meta_scales": positive, "splits": splits, "seed": seed}
    settings |= {"task": task, "data": fingerprint([features, labels, task])[:32]}
    with study_directory(out, "sweep", (*OUTPUTS, model_file)) as directory:
        if directory:
            _refuse_other_data(directory, settings, runs)
        outcomes = run_jobs(
            [run.job for run in runs],
            directory,
            workers=workers,
            scheduler=scheduler,
            description="λ sweep",
        )
        sweep = _tabulate(runs, outcomes, settings | arguments["options"])
        if directory:
            _write(directory.path, sweep, runs, outcomes)
            directory.record_settings(sweep.settings)
    return sweep


def _job_arguments(
    model: HybridModel, X: ArrayLike, y: ArrayLike, protocol: str
) -> tuple[JobKind, Header]:
    """Check the data and the options once, so that no job fails over them."""
    design, (features, _) = prepare(model, X, y)
    if protocol == "paper" and model.ansatz is None:
        model.ansatz = ansatz.sculpture(8, 3, num_inputs=features.shape[1])
        design, _ = prepare(model, X, y)
    split = design.split
    Projection.fit(features, len(split.inputs))
    plain = {name: getattr(model, name) for name in OPTIONS if name != "ansatz"}
    if model.missing == "refuse":
        del plain["missing"]  # Saved jobs are known by their options.
    arguments = {
        "circuit": None if model.ansatz is None else split.circuit,
        "inputs": [parameter.name for parameter in split.inputs],
        "options": {name: np.asarray(value).item() for name, value in plain.items()},
    }
    return HYBRID if (input_range(split).T == [0, HALF_TURN]).all() else RESCALED_HYBRID, arguments


def _runs(
    data: list[DataSplit], scales: list[float], kind: JobKind, arguments: Header
) -> Iterator[_Run]:
    hybrids = [(NO_META, 0.0), *((model, s) for model in (SCULPTURE, UNTRAINED) for s in scales)]
    for model, scale in hybrids:
        own = {"meta_scale": scale} | ({} if model == SCULPTURE else {"meta_steps": 0})
        for number, rows in enumerate(data):
            given = arguments | {"data": rows, "options": arguments["options"] | own}
            yield _Run(model, scale, number, Job(kind, given, f"{model}, λ = {scale:g}"))
    task = TASKS[data[0].task]
    for model in (task.linear, task.constant):
        for number, rows in enumerate(data):
            job = Job(CLASSICAL, {"data": rows, "linear": model == task.linear}, model)
            yield _Run(model, np.nan, number, job)


def _refuse_other_data(directory: StudyDirectory, settings: Header, runs: list[_Run]) -> None:
    earlier = read_settings(directory.path, "sweep")
    if not earlier or earlier.get("data") == settings["data"]:
        return
    # The first release noted nothing about the data, but its jobs are named by them.
    if not any(directory.load(run.job) for run in runs):
        raise OtherResultsError(
            f"{directory.path} holds the sweep of other data, whose tables and model would be "
            "replaced. Choose another directory."
        )


def _tabulate(runs: list[_Run], outcomes: list[Outcome], settings: Header) -> Sweep:
    records, epochs = [], []
    unknown = dict.fromkeys([*SCORES, TASKS[settings["task"]].score], np.nan)
    for run, outcome in zip(runs, outcomes, strict=True):
        result = outcome.result or {}
        scores = unknown | result.get("scores", {})
        checkpoint = run.checkpoint() if "checkpoint" in result else None
        records.append(run.keys() | scores | {"checkpoint": checkpoint, "error": outcome.error})
        if "epochs" in result:
            epochs.append(pd.DataFrame(run.keys() | result["epochs"]))
    results = pd.DataFrame(records)
    candidates = results[results.model.isin([NO_META, SCULPTURE]) & results.error.isna()]
    if candidates.empty:
        raise FSMetricError(f"No model could be trained: {outcomes[0].error}")
    results["chosen"] = results.index.isin(candidates.groupby("split").validation_loss.idxmin())
    return Sweep(results, pd.concat(epochs, ignore_index=True), settings)


def _write(path: Path, sweep: Sweep, runs: list[_Run], outcomes: list[Outcome]) -> None:
    (path / "checkpoints").mkdir(exist_ok=True)
    # A choice among the splits would use validation rows that are another split's test rows.
    first_choice = sweep.results[sweep.results.chosen].split.idxmin()
    for index, (run, outcome) in enumerate(zip(runs, outcomes, strict=True)):
        if outcome.result and "checkpoint" in outcome.result:
            content = base64.b64decode(outcome.result["checkpoint"])
            write_atomically(path / run.checkpoint(), content)
            if index == first_choice:
                write_atomically(path / TASKS[sweep.settings["task"]].file, content)
    for name in ("results", "epochs", "summary"):
        write_table(path / f"{name}.csv", getattr(sweep, name))
