"""Random circuits of the kinds that people run, narrow enough to have exact values."""

import numpy as np
import rustworkx as rx
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp

from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._noise import noise_source
from qiskit_fsmetric._sim import CheapestExpectations
from qiskit_fsmetric._sim.propagation.simulator import PropagationSimulator
from tests.noise.reference import line_device

FAMILIES = ["uniform", "small", "QAOA", "Trotter", "Heisenberg", "kicked", "layered", "noisy"]


def random_edges(width, rng):
    ring = [(qubit, (qubit + 1) % width) for qubit in range(width)]
    chords = [tuple(pair) for pair in rng.permutation(width // 2 * 2).reshape(-1, 2).tolist()]
    grid = list(rx.generators.grid_graph(3, width // 3).edge_list())
    return [ring[:-1], ring, ring + chords, grid][rng.integers(4)]


def random_ansatz(family, width, edges, rng):
    """A circuit of a family, and typical values for it."""
    depth = int(rng.integers(2, 7))
    if family in ("uniform", "small", "noisy"):
        entanglement = str(rng.choice(["linear", "pairwise", "circular", "reverse_linear"]))
        circuit = efficient_su2(width, reps=min(depth, 4), entanglement=entanglement)
        reach = rng.choice(
            {"uniform": [3], "small": [0.1, 0.3, 0.6], "noisy": [0.1, 0.3, 3]}[family]
        )
        return circuit, rng.uniform(-reach, reach, circuit.num_parameters)
    depth *= 3 if family == "Trotter" else 1
    circuit, angles = QuantumCircuit(width), ParameterVector("t", 2 * depth)
    if family == "QAOA":
        circuit.h(range(width))
    elif family == "Heisenberg":
        circuit.x(range(0, width, 2))
    for first, second in zip(angles[::2], angles[1::2], strict=True):
        for edge in edges:
            circuit.rzz(first, *edge)
            if family == "Heisenberg":
                circuit.rxx(second, *edge)
                circuit.ryy(second, *edge)
        if family != "Heisenberg":
            circuit.rx(second, range(width))
    ramp = (np.arange(depth) + 0.5) / depth
    return circuit, {
        "QAOA": np.column_stack([-ramp, 1.3 * (1 - ramp)]).ravel() * rng.uniform(0.6, 1.2),
        "Trotter": np.tile(rng.uniform(0.05, 0.5, 2), depth),
        "Heisenberg": rng.uniform(-0.5, 0.5, 2 * depth),
        "kicked": np.tile([-np.pi / 2, rng.uniform(0.1, 1.4)], depth),
        "layered": rng.uniform(-0.8, 0.8, 2 * depth),
    }[family]


def random_cost(width, edges, rng):
    ising = [("ZZ", edge, -1) for edge in edges] + [("X", [q], -1) for q in range(width)]
    mixed = [
        ("".join(rng.choice(list("XYZZZ"), size)), rng.permutation(width)[:size], rng.normal())
        for size in rng.integers(1, 4, 12)
    ]
    terms = [[("Z", [width // 2], 1)], [("ZZ", edges[len(edges) // 2], 1)], ising, mixed]
    return SparsePauliOp.from_sparse_list(terms[rng.integers(4)], width)


def truncated_cases(circuits, seed, widths):
    """Yield each truncated value's family, its use, and its actual over its stated error.

    Every circuit is evaluated at a point, then near it and with one angle shifted, as in training.
    """
    rng = np.random.default_rng(seed)
    for number in range(circuits):
        family = FAMILIES[number % len(FAMILIES)]
        width = int(rng.integers(*(5, 8) if family == "noisy" else widths))
        edges = random_edges(width, rng)
        circuit, point = random_ansatz(family, width, edges, rng)
        observable, device = random_cost(width, edges, rng), None
        if family == "noisy":
            device = line_device(width, strength=rng.choice([0.1, 0.5]))
            circuit = transpile(circuit, target=device, optimization_level=1, seed_transpiler=1)
            observable = observable.apply_layout(circuit.layout)
        program = lower(circuit)
        exact = CheapestExpectations(
            program, [observable], device, method="density-matrix" if device else "statevector"
        )
        tolerance = abs(observable.coeffs).sum() * 10 ** rng.uniform(-3, -1)
        simulator = PropagationSimulator(program, device and noise_source(device))
        rough = simulator.expectations([observable], tolerance)
        rough.effort = 3e8  # Small enough that hard cases miss their tolerance, as wide ones do.
        near = point + rng.uniform(-0.05, 0.05, (2, len(point)))
        shifted = near[0] + np.pi / 2 * np.eye(len(point))[rng.permutation(len(point))[:8]]
        for use, rows in (("first point", [point]), ("nearby", near), ("shifted", shifted)):
            rows = np.array(rows)
            values, errors, _ = rough.estimate(rows)
            actual = abs(values[-1, 0] - exact.values(rows[-1:])[0, 0])
            if actual > 1e-10:
                yield family, use, actual / max(errors[-1, 0], 1e-300)
