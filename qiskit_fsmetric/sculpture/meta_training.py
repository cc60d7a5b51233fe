"""Training the meta-model's network (arXiv:2506.21940, section IV.3)."""

from typing import Any

import numpy as np
import torch

from .._ir import SplitCircuit
from .._util.checks import check_count, check_number
from .._util.progress import progress
from .._util.threads import short_steps
from ..measures import is_degenerate, log_kappa, rank, smallest_eigenvalue
from .family import Family
from .history import MetaHistory, MetaSettings
from .meta_objectives import OBJECTIVES, EnergyObjective, MetaObjective
from .network import MetaNetwork


def meta_settings(
    objective: str, meta_scale: float, seed: int, num_rows: int, weight: float | None, **given: Any
) -> MetaSettings:
    """Check the options of a fit, and put the objective's defaults in place of None."""
    defaults = OBJECTIVES[objective].defaults
    options = defaults | {name: value for name, value in given.items() if value is not None}
    return MetaSettings(
        objective,
        check_number("meta_scale", meta_scale, positive=True),
        check_count("steps", options["steps"], minimum=0),
        min(check_count("batch_size", options["batch_size"]), num_rows),
        check_number("learning_rate", options["learning_rate"], positive=True),
        seed,
        num_rows,
        weight,
    )


@torch.enable_grad()
def train(
    network: MetaNetwork,
    split: SplitCircuit,
    angles: np.ndarray,
    settings: MetaSettings,
    family: Family | None,
) -> MetaHistory:
    """Train a new network in place on rows of input angles, by AdamW."""
    kind = OBJECTIVES[settings.objective]
    network.adapt(angles, kind.span)
    records, energies = [], list[float]()
    if settings.steps:
        objective: MetaObjective
        if family is None:
            objective = kind(network, split, angles, settings)
        else:
            objective = EnergyObjective(network, split, angles, settings, family)
            energies = objective.energies
        parameters = list(network.parameters())
        optimizer = torch.optim.AdamW(parameters, weight_decay=kind.weight_decay, fused=True)
        with short_steps(objective.work), progress("Meta-training", settings.steps) as advance:
            for step in range(settings.steps):
                done = step / settings.steps
                optimizer.param_groups[0]["lr"] = settings.learning_rate * objective.pace(done)
                optimizer.zero_grad()
                spectra, counted = objective.differentiate(done)
                norm = torch.nn.utils.clip_grad_norm_(parameters, kind.clip)
                optimizer.step()
                records.append([norm.item(), *_summarise(spectra, counted)])
                advance()
    norms, kappas, smallest, largest, ranks, degenerate = np.reshape(records, (-1, 6)).T
    figures = kappas, smallest, largest, ranks.astype(int), norms, degenerate > 0
    return MetaHistory(settings, *figures, energy=None if family is None else np.array(energies))


def _summarise(spectra: np.ndarray, counted: int) -> np.ndarray:
    """The batch's medians of log κ, λ_min, λ_max, the rank and the degeneracy flag."""
    if not spectra.size:
        return np.array([np.nan, np.nan, np.nan, 0, 0])
    eigenvalues = np.maximum(spectra[:, ::-1], 0) * bool(counted)
    figures = [
        log_kappa(eigenvalues, counted),
        smallest_eigenvalue(eigenvalues, counted),
        eigenvalues[:, 0],
        np.minimum(rank(eigenvalues), counted),
        is_degenerate(eigenvalues),
    ]
    return np.median(figures, axis=1)
