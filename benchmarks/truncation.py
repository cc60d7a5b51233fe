"""How often twice the error of Pauli propagation covers the exact value.

python -m benchmarks.truncation [CIRCUITS] [SEED]
"""

import argparse
from collections import defaultdict

import numpy as np

from tests.propagation.cases import FAMILIES, truncated_cases

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("circuits", nargs="?", type=int, default=240)
parser.add_argument("seed", nargs="?", type=int, default=1)
arguments = parser.parse_args()

ratios = defaultdict(list)
for family, use, ratio in truncated_cases(arguments.circuits, arguments.seed, widths=(8, 15)):
    for group in (family, use, "all"):
        ratios[group].append(ratio)

print(
    "| cases | number | covered | actual / stated error, median | largest |\n|---|---|---|---|---|"
)
for group in [*FAMILIES, *sorted(ratios.keys() - {*FAMILIES, "all"}), "all"]:
    found = np.array(ratios[group])
    print(
        f"| {group} | {len(found)} | {(found <= 2).mean():.1%} | {np.median(found):.2f} "
        f"| {found.max():.1f} |"
    )
