"""A report as plain text."""

from ..render.layout import aligned, wrapped
from .stage import Transcript
from .table import table, title
from .verdict import findings


def report_text(report: Transcript) -> str:
    """Return the title, the table and the verdict."""
    verdict = findings(report)
    indent = 2 + max(len(finding.topic) for finding in verdict)
    lines = [line for topic, _, text in verdict for line in wrapped(topic, text, indent)]
    return "\n".join([title(report), "", *aligned(table(report)), "", *lines])
