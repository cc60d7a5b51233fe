"""A report as HTML that loads nothing from elsewhere."""

import base64
from html import escape

from .finding import Finding
from .stage import Transcript
from .summary import summary
from .table import table, title

# Text keeps the colour of its surroundings, so that dark notebooks work too.
_STYLE = """
.fsmetric { line-height: 1.45; overflow-x: auto }
.fsmetric table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.fsmetric th, .fsmetric td { padding: .3em .7em; text-align: right; white-space: nowrap }
.fsmetric tr > :first-child { text-align: left }
.fsmetric tr { border-bottom: 1px solid #8884 }
.fsmetric tr[data-pass] > :first-child { padding-left: 2em }
.fsmetric tr.changed { background: #D55E0033 }
.fsmetric .verdict { margin: 1.2em 0; max-width: 62em }
.fsmetric .verdict p { display: flex; gap: .8em; margin: .35em 0; padding: .15em .7em;
  border-left: 4px solid #8886; overflow-wrap: anywhere; text-align: left }
.fsmetric .verdict b { flex: 0 0 8em }
.fsmetric .verdict .good { border-color: #009E73 }
.fsmetric .verdict .warning { border-color: #E69F00 }
.fsmetric .verdict .bad { border-color: #D55E00; background: #D55E0022 }
"""

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font-family: system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }}
img {{ max-width: 100% }}
</style>
</head>
<body>
{report}
<img alt="Plots of the figures in the table" src="data:image/svg+xml;base64,{figure}">
</body>
</html>
"""


def report_fragment(report: Transcript) -> str:
    """Return the verdict, the table and the further findings, for a notebook or a page."""
    leading, others = summary(report)
    header, *rows = table(report)
    lines = [
        f'<div class="fsmetric tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>',
        f"<h3>{escape(title(report))}</h3>",
        _findings(leading),
        f"<table><thead><tr>{_cells('th', header)}</tr></thead><tbody>",
    ]
    for stage, row in zip(report.stages.values(), rows, strict=True):
        mark = ' class="changed"' if stage.changed else ""
        mark += ' data-pass="true"' if stage.within else ""
        lines.append(f"<tr{mark}>{_cells('td', row)}</tr>")
    return "\n".join([*lines, "</tbody></table>", _findings(others), "</div>"])


def report_page(report: Transcript) -> str:
    """Return a whole page, with the figure embedded."""
    from ..render.style import figure_bytes
    from .plot import plot_report

    figure = base64.b64encode(figure_bytes(plot_report(report, verdict=False), "svg")).decode()
    return _PAGE.format(title=escape(title(report)), report=report_fragment(report), figure=figure)


def _findings(findings: list[Finding]) -> str:
    lines = (
        f'<p class="{level}"><b>{topic}</b><span>{escape(text)}</span></p>'
        for topic, level, text in findings
    )
    return "\n".join(['<div class="verdict">', *lines, "</div>"])


def _cells(tag: str, texts: list[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
