"""Trains circuits of over 100 qubits with plain Adam, and checks each end point afresh.

python -m benchmarks.wide_training
"""

import time

import numpy as np

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._sim import CheapestExpectations

from .wide_models import grid_ising, max_cut

RATE, SEEDS = 0.05, range(4)


def adam(circuit, cost, point, steps):
    kept, first, second = CheapestExpectations(lower(circuit), [cost]), 0, 0
    for step in range(1, steps + 1):
        slope = kept.gradients(point[None])[0]
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        scale = np.sqrt(second / (1 - 0.999**step)) + 1e-8
        point = point - RATE * first / (1 - 0.9**step) / scale
    return point


print("| model | seed | steps | CPU seconds | end point |\n|---|---|---|---|---|")
for name, (circuit, observable), sign, steps, tolerance in (
    ("12 × 12 Ising", grid_ising(), 1, 600, 0.03),
    ("QAOA, 100 nodes, p = 3", max_cut(), -1, 100, 5e-4),
):
    for seed in SEEDS:
        start = np.random.default_rng(seed).uniform(-0.1, 0.1, circuit.num_parameters)
        began = time.process_time()
        end = adam(circuit, sign * observable, start, steps)
        seconds = time.process_time() - began
        value = fsm.expectation(circuit, observable, end, tolerance=tolerance)
        print(f"| {name} | {seed} | {steps} | {seconds:.1f} | {value} |", flush=True)
