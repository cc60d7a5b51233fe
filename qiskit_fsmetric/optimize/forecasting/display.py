"""A forecast as plain text and as HTML."""

from html import escape

from ..._util.text import counted, printable
from ...cost import duration
from ...render.layout import aligned, html_cells, html_findings, html_fragment, html_page, wrapped
from .figures import Figures

METHOD_NAMES = {
    "none": "no mitigation",
    "readout": "readout mitigation",
    "zne": "extrapolation (ZNE)",
    "pec": "cancellation (PEC)",
}
_LEVELS = {"trains": "good", "partly": "warning", "fails": "bad", "unknown": "note"}


def forecast_text(figures: Figures) -> str:
    """Return the verdict, the table, the advice and the notes."""
    indent, rows = len("Verdict  "), _table(figures)
    lines = [figures.title, "", *wrapped("Verdict", printable(figures.verdict), indent)]
    if rows[1:]:
        lines += ["", *aligned(rows)]
    lines += [""] * bool(figures.advice)
    for text, code in _advice(figures):
        lines += [*wrapped("Advice", text, indent), f"{'':{indent + 2}}{code}"]
    lines.append("")
    for topic, text in _notes(figures):
        lines += wrapped(topic, text, indent)
    return "\n".join(lines)


def forecast_fragment(figures: Figures) -> str:
    """Return the same for a notebook."""
    header, *rows = _table(figures)
    parts = [html_findings([("Verdict", _LEVELS[figures.outcome], escape(figures.verdict))])]
    if rows:
        parts += [
            f"<table><thead><tr>{html_cells('th', header)}</tr></thead><tbody>",
            *(f"<tr>{html_cells('td', row)}</tr>" for row in rows),
            "</tbody></table>",
        ]
    advice = (f"{escape(text)}<br><code>{escape(code)}</code>" for text, code in _advice(figures))
    notes = [(topic, "note", escape(text)) for topic, text in _notes(figures)]
    parts.append(html_findings([*(("Advice", "good", each) for each in advice), *notes]))
    return html_fragment(figures.title, parts)


def forecast_page(figures: Figures) -> str:
    """Return a whole page, with the figure embedded."""
    from ...render.style import figure_bytes
    from .plot import plot_forecast

    svg = figure_bytes(plot_forecast(figures, verdict=False), "svg") if figures.curve else None
    return html_page(figures.title, forecast_fragment(figures), svg)


def _table(figures: Figures) -> list[list[str]]:
    plan, usual = figures.plan, figures.mitigated.get("readout")
    spent = plan.cost.seconds if plan else None
    entries = [
        ("start, noiseless", figures.start, None, None),
        ("reached, noiseless", figures.reached, figures.reached_range, spent),
        ("best found, noiseless", figures.best, None, None),
        ("ground state", figures.ground, None, None),
        (
            "measured on the device",
            figures.measured,
            figures.measured_range,
            usual and usual.seconds,
        ),
        *(
            (f"  with {METHOD_NAMES[method]}", value, None, seconds)
            for method, (value, seconds) in figures.mitigated.items()
            if method != "readout"
        ),
    ]
    rows = [["", "value", "range", "QPU time"]]
    for name, value, span, seconds in entries:
        if value is not None:
            between = " to ".join(map(figures.shown, span or ()))
            rows.append([name, figures.shown(value), between, duration(seconds) if seconds else ""])
    return rows


def _advice(figures: Figures) -> list[tuple[str, str]]:
    return [
        (f"{text} Gain in the {figure} value: {figures.shown(gain)}.", code)
        for text, code, figure, gain in figures.advice
    ]


def _notes(figures: Figures) -> list[tuple[str, str]]:
    notes, shown = [], figures.shown
    ranked = sorted(figures.losses.items(), key=lambda item: -item[1])
    if losses := [f"{cause} {shown(loss)}" for cause, loss in ranked if float(shown(loss))]:
        notes.append(("Losses", f"{', '.join(losses)}."))
    if figures.plan:
        copies = f", on {figures.copies} copies" * (figures.copies > 1)
        notes.append(("Plan", f"{figures.plan}{copies}."))
    method = f"Seed {figures.seed}."
    if figures.runs:
        model = "" if figures.damping is None else f", taken as a factor of {figures.damping:.2g}"
        runs = counted(figures.runs, "rehearsal")
        method = f"{runs} at half to twice the calibration's noise{model}. {method}"
    return [*notes, ("Method", method)]
