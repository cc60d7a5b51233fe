"""One model beside the sweep's classical controls."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._io.container import Header
from .._util.checks import check_count
from ..ml import HybridModel, check_data
from ..sculpture import feature_names
from .sweep_result import TASKS
from .sweep_runs import MODELS, DataSplit, checked_labels, run_classical


def fit_held_out(
    X: ArrayLike, y: ArrayLike, task: str, seed: int, options: Header
) -> tuple[HybridModel, dict[str, float], int]:
    """Fit on four fifths of the rows. Return the model, scores on the rest, and its size."""
    model = MODELS[task](random_state=check_count("seed", seed, minimum=0), **options)
    features, labels = check_data(model, X, y, reset=True)
    labels = checked_labels(labels, task)
    data = DataSplit.draw(features, feature_names(X), labels, seed, model.columns_.categories, task)
    # Nothing is chosen, so the validation rows can train too.
    data = replace(data, train=np.concatenate([data.train, data.validation]))
    model.fit(*data.rows(data.train))
    names = TASKS[task]
    scores = {type(model).__name__: model.score(*data.rows(data.test))}
    for name in (names.linear, names.constant):
        scores[name] = run_classical(data, name == names.linear)["scores"][names.score]
    return model, scores, len(data.test)
