"""A report as plain text."""

import shutil
import textwrap

from .stage import Transcript
from .table import table, title
from .verdict import findings

_WIDEST_TEXT = 100


def report_text(report: Transcript) -> str:
    """Return the title, the table and the verdict."""
    rows = table(report)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [title(report), ""]
    for name, *cells in rows:
        line = "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        lines.append(line.rstrip())
    lines.append("")

    verdict = findings(report)
    indent = 2 + max(len(finding.topic) for finding in verdict)
    width = max(60, min(_WIDEST_TEXT, shutil.get_terminal_size((_WIDEST_TEXT, 0)).columns))
    for finding in verdict:
        lines += textwrap.wrap(
            finding.text,
            width,
            initial_indent=finding.topic.ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
    return "\n".join(lines)
