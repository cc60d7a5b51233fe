"""A report as HTML."""

from html import escape

from ..render.layout import html_cells, html_findings, html_fragment, html_page
from .finding import Finding
from .stage import Transcript
from .summary import summary
from .table import table, title


def report_fragment(report: Transcript) -> str:
    """Return the verdict, the table and the further findings, for a notebook or a page."""
    leading, others = summary(report)
    header, *rows = table(report)
    lines = [
        _findings(leading),
        f"<table><thead><tr>{html_cells('th', header)}</tr></thead><tbody>",
    ]
    for stage, row in zip(report.stages.values(), rows, strict=True):
        mark = ' class="changed"' if stage.changed else ""
        mark += ' data-pass="true"' if stage.within else ""
        lines.append(f"<tr{mark}>{html_cells('td', map(str.strip, row))}</tr>")
    return html_fragment(title(report), [*lines, "</tbody></table>", _findings(others)])


def report_page(report: Transcript) -> str:
    """Return a whole page, with the figure embedded."""
    from ..render.style import figure_bytes
    from .plot import plot_report

    svg = figure_bytes(plot_report(report, verdict=False), "svg")
    return html_page(title(report), report_fragment(report), svg)


def _findings(findings: list[Finding]) -> str:
    return html_findings((topic, level, escape(text)) for topic, level, text in findings)
