"""The tables of a λ sweep."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from .._io.container import Header

SCULPTURE = "sculpture"
UNTRAINED = "untrained meta-model"
NO_META = "no meta-model"
CHOSEN = "λ chosen on validation rows"


class Task(NamedTuple):
    """What a sweep calls its score, its classical controls and its model."""

    score: str
    score_label: str
    linear: str
    constant: str
    file: str


TASKS = {
    "classification": Task(
        "test_accuracy",
        "test accuracy",
        "logistic regression",
        "majority class",
        "classifier.safetensors",
    ),
    "regression": Task("test_r2", "test R²", "linear regression", "mean", "regressor.safetensors"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The outcome of `meta_scale_sweep`.

    Attributes:
        results: One row for each model, λ and split. `chosen` marks each split's λ, which may be
            0, of the lowest validation loss. A run that failed has its `error`.
        epochs: The history of each hybrid model.
        settings: The arguments, and the options of the models.
    """

    results: pd.DataFrame
    epochs: pd.DataFrame
    settings: Header

    @property
    def _task(self) -> Task:
        return TASKS[self.settings["task"]]

    @property
    def summary(self) -> pd.DataFrame:
        """Means over the splits with their standard errors.

        `gain` is the test accuracy, or R², minus that of λ = 0 on the same split.
        """
        runs = self.results[self.results.error.isna()]
        chosen = runs[runs.chosen].assign(model=CHOSEN, meta_scale=float("nan"))
        runs = pd.concat([runs, chosen])
        score = self._task.score
        reference = runs[runs.model == NO_META].set_index("split")[score]
        runs["gain"] = runs[score] - runs.split.map(reference)
        groups = runs.groupby(["model", "meta_scale"], dropna=False, sort=False)
        return groups.agg(
            splits=("split", "size"),
            **{score: (score, "mean"), f"{score}_stderr": (score, "sem")},
            gain=("gain", "mean"),
            gain_stderr=("gain", "sem"),
            loss=("loss", "mean"),
            gradient_norm=("gradient_norm", "mean"),
            log_kappa=("log_kappa", "mean"),
        ).reset_index()

    def __repr__(self) -> str:
        score, label, *_ = self._task
        lines = [f"{'model':28}{'λ':>6}{label:>16}{'gain over λ = 0':>18}   loss  log κ"]
        for row in self.summary.itertuples():
            mean = _estimate(getattr(row, score), getattr(row, f"{score}_stderr"), ".3f")
            gain = "" if row.model == NO_META else _estimate(row.gain, row.gain_stderr, "+.3f")
            scale, log_kappa = _number(row.meta_scale, ".3g"), _number(row.log_kappa, ".1f")
            lines.append(
                f"{row.model:28}{scale:>6}{mean:>16}{gain:>18}{row.loss:7.3f}{log_kappa:>7}"
            )
        lines.append(f"Means ± standard errors over {self.settings['splits']} split(s).")
        if len(errors := self.results.error.dropna()):
            lines.append(f"{len(errors)} run(s) failed, the first with {errors.iloc[0]!r}.")
        return "\n".join(line.rstrip() for line in lines)


def _number(value: float, style: str) -> str:
    return "" if pd.isna(value) else format(value, style)


def _estimate(mean: float, stderr: float, style: str) -> str:
    return _number(mean, style) + ("" if pd.isna(stderr) else f" ± {stderr:.3f}")
