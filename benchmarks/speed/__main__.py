"""Print the speed ratios of every interface: python -m benchmarks.speed [TOPIC ...]."""

import argparse
import importlib
import subprocess
import sys

from .harness import HEADER, markdown

# A table of races, as the module and its generator of rows.
RACES = {
    "small": ("simulation", "small"),
    "large": ("simulation", "large"),
    "scaling": ("scaling", "rows"),
    "transpiler": ("transpiler", "rows"),
    "training": ("training", "rows"),
    "sculpture": ("sculpture", "rows"),
    "propagation": ("propagation", "rows"),
    "waits": ("waits", "rows"),
}
# Benchmarks that print their own tables, as arguments for Python.
PROGRAMS = {
    "cores": ["-m", "benchmarks.speed.cores"],
    "density": ["benchmarks/noisy_states.py", "aer", "geometry"],
    "tailor": ["-m", "benchmarks.tailoring", "--peers", "--devices", "fez"],
}
TOPICS = [*RACES, *PROGRAMS]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*", default=TOPICS, help=f"of {', '.join(TOPICS)}")
topics = parser.parse_args().topics
if unknown := set(topics) - set(TOPICS):
    parser.error(f"no topic {min(unknown)!r}; choose from {', '.join(TOPICS)}")
for topic in topics:
    print(f"\n### {topic.capitalize()}\n", flush=True)
    if topic in PROGRAMS:
        subprocess.run([sys.executable, *PROGRAMS[topic]], check=True)
        continue
    module, rows = RACES[topic]
    print(HEADER, flush=True)
    for row in getattr(importlib.import_module(f".{module}", __package__), rows)():
        print(markdown(row), flush=True)
