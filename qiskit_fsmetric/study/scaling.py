"""How gradient variance falls as a family of circuits grows wider."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from .._io.container import Header
from .._util.limits import work_limit
from ..measures import gradient_variance
from .directory import StudyDirectory
from .jobs import Job, JobKind, Outcome
from .runner import run_jobs
from .subjects import Source, build_subjects

WIDTHS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
OBSERVABLES = ("middle", "global")

_SERIES = ["family", "reps", "observable"]
_POINT_TYPES = {
    **{"family": "string", "reps": "Int64", "observable": "string", "qubits": "Int64"},
    **{"total": "float64", "total_stderr": "float64", "upper_bound": "boolean", "error": "string"},
}
_FIT = ["law", "points", "rate", "exponent", "exponential_misfit", "polynomial_misfit"]
_WORK_PER_POINT = 5e9
# Over all widths, a variance that falls less than this is level, and one that falls more is steep.
_LEVEL, _STEEP = np.log(1.5), np.log(10)


@dataclass(frozen=True, eq=False)
class Scaling:
    """The total gradient variance by width, and the law that fits each family and observable.

    The exponential law is exp(−rate·n) and the polynomial one n^−exponent. Each misfit is the root
    mean square error of ln(total). Upper bounds are left out of the fits.

    Attributes:
        points: One row for each family, observable and width, with the total variance.
        fits: One row for each family and observable, with both laws and their misfits.
    """

    points: pd.DataFrame
    fits: pd.DataFrame

    def __str__(self) -> str:
        return self.fits.to_string(index=False, float_format="{:.3g}".format)


def measure_scaling(
    sources: Mapping[str, Source],
    widths: Iterable[int],
    reps: int,
    seed: int,
    directory: StudyDirectory | None,
    **where: Any,
) -> Scaling:
    """Measure each family at each width. `where` holds `workers` and `scheduler`."""
    families = {name: s for name, s in sources.items() if not isinstance(s, QuantumCircuit)}
    places, jobs = [], []
    for subject in build_subjects(families, widths, [reps]):
        for kind in OBSERVABLES:
            places.append({**subject._asdict(), "observable": kind})
            arguments = {"circuit": subject.circuit, "kind": kind, "seed": seed}
            job = Job(_POINT, arguments, f"{subject}, {kind} observable")
            jobs.append(subject.circuit if isinstance(subject.circuit, Outcome) else job)
    outcomes = run_jobs(jobs, directory, description="Scaling", **where)
    rows = [
        {**place, **(outcome.result or {}), "error": outcome.error}
        for place, outcome in zip(places, outcomes, strict=True)
    ]
    points = pd.DataFrame(rows, columns=list(_POINT_TYPES)).astype(_POINT_TYPES)
    fits = [
        {**dict(zip(_SERIES, key, strict=True)), **fit_law(series)}
        for key, series in points.groupby(_SERIES, sort=False)
    ]
    return Scaling(points, pd.DataFrame(fits, columns=_SERIES + _FIT))


def measure_point(circuit: QuantumCircuit, kind: str, seed: int) -> Header:
    width = circuit.num_qubits
    qubits = [width // 2] if kind == "middle" else list(range(width))
    observable = SparsePauliOp.from_sparse_list([("Z" * len(qubits), qubits, 1)], width)
    with work_limit(_WORK_PER_POINT):
        variance = gradient_variance(circuit, observable, seed=seed)
    return {name: getattr(variance, name) for name in ("total", "total_stderr", "upper_bound")}


def fit_law(series: pd.DataFrame) -> Header:
    """Fit both laws to the resolved points of one family and observable, and name the better."""
    resolved = series[(series.total > 0) & ~series.upper_bound.fillna(True)]
    if len(resolved) < 3:
        law = "no signal" if (series.total == 0).all() else "too few points"
        return {"law": law, "points": len(resolved)}
    widths, logs = resolved.qubits.to_numpy(float), np.log(resolved.total.to_numpy())
    rate, exponential_misfit = _fall(widths, logs)
    exponent, polynomial_misfit = _fall(np.log(widths), logs)
    fall = rate * np.ptp(widths)
    if fall < _LEVEL or polynomial_misfit <= exponential_misfit:
        law = "polynomial"
    else:
        law = "exponential" if fall > _STEEP else "undecided"
    figures = law, len(resolved), rate, exponent, exponential_misfit, polynomial_misfit
    return dict(zip(_FIT, figures, strict=True))


def _fall(sizes: np.ndarray, logs: np.ndarray) -> tuple[float, float]:
    # Unweighted: neither law holds exactly, and that error outweighs the error bars.
    line = np.polyfit(sizes, logs, 1)
    return -line[0], np.sqrt(np.mean((np.polyval(line, sizes) - logs) ** 2))


_POINT = JobKind(measure_point, "qiskit_fsmetric.study.scaling.measure_point", "0.2.0", ("0.1.0",))
