"""The cells of a report's table, for text and for HTML."""

from collections.abc import Callable

from .._util.text import counted, printable
from ..measures import MEASURES, log_kappa_text
from .stage import Stage, Transcript

_SIZES = {
    "depth": "depth",
    "2q": "two_qubit_gates",
    "qubits": "active_qubits",
    "params": "num_parameters",
}
_COLUMNS: list[tuple[str, str, Callable[..., str]]] = [
    *((measure.heading, name, measure.text) for name, measure in MEASURES.items()),
    (
        "start log κ",
        "start",
        lambda s: log_kappa_text(s.conditioning) if s.conditioning else "skipped",
    ),
]


def title(report: Transcript) -> str:
    """Name the circuit, the device and the seed."""
    device = report.device
    where = "" if device is None else f" on {device.name or f'a {device.num_qubits}-qubit device'}"
    return printable(
        f"{report.name}, {counted(report.num_qubits, 'qubit')}{where}, seed {report.seed}"
    )


def table(report: Transcript) -> list[list[str]]:
    """Return the header and one row for each stage. A measure that no stage has gets no column."""
    stages = list(report.stages.values())
    columns = {"stage": ["  " * bool(stage.within) + printable(stage.name) for stage in stages]}
    columns |= {head: [f"{getattr(s, size):,}" for s in stages] for head, size in _SIZES.items()}
    columns["state"] = ["" if stage is report.first else _state(stage) for stage in stages]
    for head, measure, text in _COLUMNS:
        if any(getattr(stage, measure) for stage in stages):
            columns[head] = [_cell(stage, measure, text) for stage in stages]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _state(stage: Stage) -> str:
    return {False: "kept", True: "CHANGED", None: "unknown"}[stage.changed]


def _cell(stage: Stage, measure: str, text: Callable[..., str]) -> str:
    result = getattr(stage, measure)
    if result is None:
        if measure not in stage.skipped:
            return ""
        return "FAILED" if stage.skipped[measure].cause == "fault" else "skipped"
    return text(result).replace(" ± ", "±")
