"""`compare` with a budget: a forecast for each circuit on each backend."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from .._util.checks import check_choice, check_number
from .._util.progress import progress
from .._util.seeds import resolve_seed
from ..errors import InputError
from ..optimize import Forecast, forecast
from ..transpiler import current_settings
from ..typing import StartName

_FIGURES = (
    *("measured", "measured_min", "measured_max", "reached", "reached_min", "reached_max"),
    *("best", "start", "ground"),
)
_COLUMNS = ("circuit", "backend", "error", *_FIGURES, "outcome", "limit", "note")


def rank_by_forecast(
    circuits: Mapping[str, QuantumCircuit],
    devices: Mapping[str, BackendV2 | Target],
    budget: float,
    start: StartName,
    options: Mapping[str, object],
) -> pd.DataFrame:
    """Return the table. Pairs without figures come last."""
    check_number("budget", budget, positive=True)
    for name in options:
        check_choice("option of compare with a budget", name, ("observable", "seed"))
    chosen = current_settings(options)
    if chosen.observable is None:
        raise InputError("With a budget, compare needs the observable that is to be minimised.")
    seed, rows = resolve_seed(chosen.seed), []
    with progress("Comparing", len(circuits) * len(devices)) as advance:
        for name, circuit in circuits.items():
            for device, backend in devices.items():
                row: dict[str, object] = {"circuit": name, "backend": device}
                if circuit.num_qubits > (backend.num_qubits or circuit.num_qubits):
                    row |= {"outcome": "fails", "note": "The device has too few qubits."}
                else:
                    try:
                        result = forecast(
                            circuit,
                            chosen.observable,
                            backend,
                            budget=budget,
                            seed=seed,
                            initial_point=start,
                            advise=False,
                        )
                    except InputError as error:
                        raise InputError(f"{name} on {device}: {error}") from error
                    row |= _row(result)
                rows.append(row)
                advance()
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_FIGURES, float))
    table["error"] = table["measured"] - np.fmin(table["ground"].min(), table["best"].min())
    table = table.sort_values("error", kind="stable", ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    table.attrs["seed"] = seed
    return table


def _row(result: Forecast) -> dict[str, object]:
    row = {name: value for name, value in vars(result).items() if name in _COLUMNS[2:]}
    for name, span in (("measured", result.measured_range), ("reached", result.reached_range)):
        row[f"{name}_min"], row[f"{name}_max"] = span or (None, None)
    return row | {"note": result.verdict}
