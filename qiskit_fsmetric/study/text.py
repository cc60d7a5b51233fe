"""The study in a few lines."""

import pandas as pd

from .._util.text import printable
from .grid import old_rows_note

CAUSES = {"kl": ("sampling", "dimension", "circuit"), "variance": ("sampling", "wire", "circuit")}
OVERHEAD_NAMES = {"kl": "ΔE_KL", "variance": "ΔGradVar"}


def cause_shares(table: pd.DataFrame, measure: str) -> pd.Series:
    """Return each cause's share of the summed absolute parts of one overhead."""
    sizes = pd.Series({c: table[f"delta_{measure}_{c}"].abs().sum() for c in CAUSES[measure]})
    return sizes / (sizes.sum() or 1.0)


def study_summary(table: pd.DataFrame) -> str:
    """Say where the overheads come from, and what noise retains by family and level."""
    table = table[table.error.isna()]
    if table.empty:
        return "No job succeeded."
    lines = []
    for measure, name in OVERHEAD_NAMES.items():
        shares = cause_shares(table, measure).items()
        lines.append(f"{name} is " + ", ".join(f"{part:.1%} {cause}" for cause, part in shares))
    cells = [table.family.map(printable), table.level]
    highest, lowest = (
        column.groupby(cells, sort=False).median()
        for column in (table.retained, table.retained.mask(table.retained_is_bound, 0))
    )
    texts = highest.map("{:.3f}".format).mask(highest > lowest, highest.map("≤ {:.3f}".format))
    retained = texts.mask(highest.isna(), "-").unstack(sort=False).rename_axis(index=None)
    lines += ["", "Median share of the gradient variance that survives the device's noise:"]
    return "\n".join([*lines, retained.to_string(na_rep="-"), old_rows_note(table)]).rstrip()
