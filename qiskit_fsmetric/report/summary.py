"""What the figure and the page lead with."""

from ..measures import MEASURES, Measure
from .finding import Finding
from .stage import Transcript
from .verdict import findings

_LEADING = (
    "Outlook",
    "Next",
    "Hardware",
    "State",
    "Rewrites",
    "Changes",
    "Start",
    "Noise",
    "Failed",
    "Skipped",
)
_SIZES = {"two_qubit_gates": "two-qubit gates", "depth": "depth", "active_qubits": "qubits"}


def summary(report: Transcript) -> tuple[list[Finding], list[Finding]]:
    """Return the findings to lead with, the worst first, and then the other ones."""
    found = [*findings(report), _changes(report)]
    leading = [f for f in found if f.topic in _LEADING or f.level in ("warning", "bad")]
    order = {topic: place for place, topic in enumerate(_LEADING)}
    leading.sort(key=lambda f: (f.level != "bad", order.get(f.topic, len(order))))
    return leading, [finding for finding in found if finding not in leading]


def steady_text(report: Transcript, measure: Measure) -> str | None:
    """Return an ideal figure in words, if every stage has it and it reads the same in all."""
    results = [getattr(stage, measure.name) for stage in report.stages.values()]
    texts = {None if result is None else measure.text(result) for result in results}
    return texts.pop() if len(texts) == 1 and not measure.noisy else None


def _changes(report: Transcript) -> Finding:
    first, final = report.first, report.final
    sizes = [
        f"{words} {getattr(first, name):,} → {getattr(final, name):,}"
        for name, words in _SIZES.items()
        if getattr(first, name) != getattr(final, name)
    ]
    text = f"From input to output: {', '.join(sizes) or 'the same size'}."
    texts = ((measure.heading, steady_text(report, measure)) for measure in MEASURES.values())
    if steady := [f"{heading} {figure}" for heading, figure in texts if figure]:
        text += f" The same at every stage: {', '.join(steady)}."
    return Finding("Changes", "note", text)
