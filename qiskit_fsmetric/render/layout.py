"""Tables and findings as plain text, and as HTML that loads nothing from elsewhere."""

import base64
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from html import escape

_WIDEST_TEXT = 100

# Text keeps the colour of its surroundings, so that dark notebooks work too.
_STYLE = """
.fsmetric { line-height: 1.45; overflow-x: auto }
.fsmetric table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.fsmetric th, .fsmetric td { padding: .3em .7em; text-align: right; white-space: nowrap }
.fsmetric tr > :first-child { text-align: left; white-space: pre }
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
{content}
</body>
</html>
"""


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table whose first row is its header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in (rows[0], ["-" * width for width in widths], *rows[1:])
    ]


def wrapped(topic: str, text: str, indent: int) -> list[str]:
    """Return the lines of a text that stands beside its topic, as wide as the terminal."""
    width = max(60, min(_WIDEST_TEXT, shutil.get_terminal_size((_WIDEST_TEXT, 0)).columns))
    return textwrap.wrap(
        text,
        width,
        initial_indent=topic.ljust(indent),
        subsequent_indent=" " * indent,
        break_on_hyphens=False,
    )


def html_cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def html_findings(findings: Iterable[tuple[str, str, str]]) -> str:
    """Return a block of findings, each from its topic, its level and its HTML."""
    lines = (
        f'<p class="{level}"><b>{topic}</b><span>{html}</span></p>'
        for topic, level, html in findings
    )
    return "\n".join(['<div class="verdict">', *lines, "</div>"])


def html_fragment(title: str, parts: Iterable[str]) -> str:
    """Return HTML under a heading and with its style, for a notebook or a page."""
    opening = f'<div class="fsmetric tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>'
    return "\n".join([opening, f"<h3>{escape(title)}</h3>", *parts, "</div>"])


def html_page(title: str, fragment: str, svg: bytes | None) -> str:
    """Return a whole page, with the figure embedded."""
    if svg is not None:
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        fragment += f'\n<img alt="Plots of the figures in the table" src="{source}">'
    return _PAGE.format(title=escape(title), content=fragment)
