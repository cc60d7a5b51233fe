"""The rows of the transpilation study: one job for each circuit and run, over all levels."""

import contextlib
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target, generate_preset_pass_manager

from .._io.container import Header
from .._io.fingerprint import fingerprint
from .._util.limits import work_limit
from ..errors import LimitError
from ..measures import conditioning, entangling_capability, gradient_variance
from ..report import count_resources
from .jobs import Job, JobKind, Outcome
from .overheads import BINS, Baseline, Reading
from .subjects import Subject

_CONDITIONING_SAMPLES = 5
_ENTANGLING_SAMPLES = 200
_SECOND_TRY_WORK = 2e9
OLD_DEFINITIONS, OLD_SHOTS = "0.1.0", "shots_0_1_0"

_COUNTS = (
    *("qubits", "reps", "level", "run", "seed", "parameters", "active_qubits"),
    *("logical_depth", "depth", "logical_two_qubit_gates", "two_qubit_gates", "live"),
)
_FIGURES = (
    *("kl", "kl_stderr", "log_kappa", "entangling_capability"),
    *("gradient_variance", "gradient_variance_stderr", "retained", "retained_stderr", "shots"),
    "seconds",
    *("paper_kl", "delta_kl", "delta_kl_sampling", "delta_kl_dimension", "delta_kl_circuit"),
    *("paper_variance", "delta_variance"),
    *("delta_variance_sampling", "delta_variance_wire", "delta_variance_circuit"),
)
COLUMN_TYPES = {
    "family": "string",
    **dict.fromkeys(_COUNTS, "Int64"),
    **dict.fromkeys(_FIGURES, "float64"),
    "retained_is_bound": "boolean",
    "gradient_variance_is_bound": "boolean",
    "shots_is_bound": "boolean",
    "dead_coupler": "boolean",
    "definitions": "string",
    "error": "string",
}


def run_seed(seed: int, subject: Subject, run: int) -> int:
    """Seed each circuit and run apart, and regardless of what else the grid holds."""
    return int(fingerprint([seed, subject.family, subject.qubits, subject.reps, run])[:7], 16)


def grid_job(subject: Subject, run: int, seed: int, settings: Mapping[str, Any]) -> Job | Outcome:
    """Return the job of one run, given the other arguments of `measure_levels`."""
    if isinstance(subject.circuit, Outcome):
        return subject.circuit
    arguments = {**settings, "circuit": subject.circuit, "seed": run_seed(seed, subject, run)}
    return Job(_LEVELS, arguments, f"{subject}, run {run}")


def grid_rows(
    subject: Subject, run: int, seed: int, levels: Sequence[int], outcome: Outcome
) -> list[Header]:
    place = {"family": subject.family, "qubits": subject.qubits, "reps": subject.reps, "run": run}
    place |= {
        "seed": run_seed(seed, subject, run),
        "error": outcome.error,
        "definitions": outcome.since,
    }
    figures = outcome.result or [{}] * len(levels)
    return [{**place, "level": level, **row} for level, row in zip(levels, figures, strict=True)]


def grid_table(rows: list[Header]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(COLUMN_TYPES)).astype(COLUMN_TYPES)
    old = table.definitions.isin([OLD_DEFINITIONS])
    table.loc[old, "gradient_variance_is_bound"] = table.gradient_variance_stderr[old].isna()
    if old.any() and table.definitions.nunique() > 1:
        table[OLD_SHOTS] = table.shots.where(old)
        table["shots"] = table.shots.mask(old)
    else:
        table.loc[old, "shots_is_bound"] = table.retained_is_bound[old]
    if old.any():
        logging.getLogger("qiskit_fsmetric").warning(old_rows_note(table))
    return table


def old_rows_note(table: pd.DataFrame) -> str:
    """Say what the rows that release 0.1.0 saved mean, or nothing if there are none."""
    if not (count := int(table.definitions.isin([OLD_DEFINITIONS]).sum())):
        return ""
    return (
        f"{count:,} of {len(table):,} rows were saved by release {OLD_DEFINITIONS}. Their column "
        f"{OLD_SHOTS if OLD_SHOTS in table else 'shots'!r} is Σc²·live/total, which leaves out "
        "shared gates and measurement bases. A new directory measures them again."
    )


def measure_levels(
    circuit: QuantumCircuit,
    target: Target,
    levels: Sequence[int],
    terms: list[tuple[str, list[int], complex]],
    pairs: int,
    samples: int,
    seed: int,
) -> list[Header]:
    """Transpile and measure `circuit` at each level. `terms` is the observable as a sparse list."""
    observable = SparsePauliOp.from_sparse_list(terms, circuit.num_qubits)
    sampling: Header = {"observable_layout": "logical", "samples": samples, "seed": seed}

    def ideal_figures(reading: Reading) -> Header:
        program = reading.program
        variance = gradient_variance(program, observable, **sampling)
        geometry = conditioning(program, samples=_CONDITIONING_SAMPLES, seed=seed)
        entanglement = entangling_capability(program, samples=_ENTANGLING_SAMPLES, seed=seed)
        return {
            "kl": reading.expressibility.kl,
            "kl_stderr": reading.expressibility.stderr,
            "log_kappa": geometry.log_kappa,
            "entangling_capability": entanglement.mean,
            "gradient_variance": variance.mean,
            "gradient_variance_stderr": variance.stderr,
            "gradient_variance_is_bound": variance.upper_bound,
            "live": variance.live,
        }

    managers = [
        generate_preset_pass_manager(level, target=target, seed_transpiler=seed) for level in levels
    ]
    transpiled = [manager.run(circuit) for manager in managers]
    baseline = Baseline(circuit, BINS, pairs, samples, seed)
    logical_size = count_resources("logical", circuit, ())
    logical_figures = ideal_figures(baseline.logical)
    rows = []
    for output in transpiled:
        reading = baseline.read(output)
        overhead = baseline.overhead(reading)
        size = count_resources("transpiled", output, ())
        noisy = gradient_variance(reading.program, observable, noise=target, **sampling)
        if noisy.upper_bound:
            with contextlib.suppress(LimitError), work_limit(_SECOND_TRY_WORK):
                adaptive: Header = {**sampling, "samples": None}
                noisy = gradient_variance(reading.program, observable, noise=target, **adaptive)
        rows.append(
            {
                "parameters": circuit.num_parameters,
                "active_qubits": overhead.active_qubits,
                "logical_depth": logical_size.depth,
                "depth": size.depth,
                "logical_two_qubit_gates": logical_size.two_qubit_gates,
                "two_qubit_gates": size.two_qubit_gates,
                **(logical_figures if reading.is_identical else ideal_figures(reading)),
                "retained": noisy.retained,
                "retained_stderr": noisy.retained_stderr,
                "shots": noisy.shots,
                "seconds": noisy.seconds,
                "shots_is_bound": noisy.shots_is_bound,
                "retained_is_bound": noisy.retained is not None and noisy.retained_stderr is None,
                "dead_coupler": bool(noisy.dead),
                **_overhead_columns("kl", vars(overhead.kl)),
                **_overhead_columns("variance", vars(overhead.gradient_variance)),
            }
        )
    return rows


def _overhead_columns(measure: str, parts: Mapping[str, float]) -> dict[str, float]:
    names = {"total": f"delta_{measure}", "logical": f"paper_{measure}"}
    return {
        names.get(part, f"delta_{measure}_{part}"): value
        for part, value in parts.items()
        if part != "transpiled"
    }


_LEVELS = JobKind(
    measure_levels, "qiskit_fsmetric.study.grid.measure_levels", "0.2.0", (OLD_DEFINITIONS,)
)
