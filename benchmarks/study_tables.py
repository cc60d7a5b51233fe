"""Turn a study's directory into the results of docs/results/study.md.

fsmetric study --out study
python benchmarks/study_tables.py study [--page docs/results/study.md]
"""

import argparse
import re
import shutil
from pathlib import Path

import pandas as pd

from qiskit_fsmetric.study.text import CAUSES, OVERHEAD_NAMES, cause_shares

FIGURES = ("split", "retained", "scaling")


def markdown(table):
    lines = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def split(results):
    groups = [*results.groupby("family", sort=False), ("all", results)]
    tables = []
    for measure, name in OVERHEAD_NAMES.items():
        rows = [
            [
                family,
                f"{part[f'delta_{measure}'].abs().mean():.2g}",
                *(f"{share:.1%}" for share in cause_shares(part, measure)),
                f"{part[f'delta_{measure}_circuit'].abs().max():.0e}".replace("0e+00", "0"),
            ]
            for family, part in groups
        ]
        columns = ["family", f"mean absolute {name}", *CAUSES[measure], "largest circuit part"]
        tables.append(markdown(pd.DataFrame(rows, columns=columns)))
    return "\n\n".join(tables)


def by_level(results, keys, column, describe):
    cells = results.groupby([*keys, "level"], sort=False)[column].agg(describe).unstack(sort=False)
    return markdown(cells.add_prefix("level ").reset_index())


def span(counts):
    return f"{counts.min()}" if counts.nunique() == 1 else f"{counts.min()}-{counts.max()}"


def qubits(results):
    grew = results.groupby(["family", "qubits"]).active_qubits.transform("max") > results.qubits
    return by_level(results[grew], ["family", "qubits"], "active_qubits", span)


def retained(results):
    def describe(shares):
        return f"{shares.median():.2f} ({shares.min():.2f})"

    dead = results.groupby("level").dead_coupler.sum()
    counts = ", ".join(f"{count} at level {level}" for level, count in dead.items())
    table = by_level(results, ["family"], "retained", describe)
    return f"{table}\n\nRows with a gate on a dead coupler: {counts}."


def scaling(fits):
    def describe(fit):
        laws = {
            "exponential": f"exp(−{fit.rate:.2f}·n)",
            "polynomial": f"n^{round(-fit.exponent, 2) + 0:.2f}".replace("-", "−"),
        }
        return f"{laws.get(fit.law, fit.law)}, {fit.points} widths"

    fits = fits.assign(text=fits.apply(describe, axis=1)).set_index(["family", "observable"])
    return markdown(fits.text.unstack(sort=False).add_suffix(" observable").reset_index())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--page", type=Path, help="replace this page's tables and figures")
    options = parser.parse_args()
    results = pd.read_csv(options.study / "results.csv")
    if results.error.notna().any():
        parser.error(f"{results.error.notna().sum()} rows of the study failed")
    tables = {
        "split": split(results),
        "qubits": qubits(results),
        "retained": retained(results),
        "scaling": scaling(pd.read_csv(options.study / "scaling_fits.csv")),
    }
    print(*tables.values(), sep="\n\n")
    if options.page:
        page = options.page.read_text(encoding="utf-8")
        for name, table in tables.items():
            between = f"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)"
            page = re.sub(between, f"{table}\n\n", page, flags=re.DOTALL)
        options.page.write_text(page, encoding="utf-8")
        images = options.page.parent / "images"
        images.mkdir(exist_ok=True)
        for name in FIGURES:
            shutil.copyfile(options.study / f"{name}.png", images / f"study_{name}.png")


if __name__ == "__main__":
    main()
