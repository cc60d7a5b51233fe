"""Circuits at device width whose values are known; see tests/data/wide_references.json."""

import numpy as np
import rustworkx as rx
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeSherbrooke


def heavy_hexagon():
    return sorted({tuple(sorted(pair)) for pair in FakeSherbrooke().configuration().coupling_map})


def kicked_ising(steps, qubits=range(127)):
    """IBM's utility experiment with the kick angle as its parameter, and the mean Z of `qubits`."""
    circuit, kick, edges = QuantumCircuit(127), Parameter("kick"), heavy_hexagon()
    for _ in range(steps):
        circuit.rx(kick, range(127))
        for edge in edges:
            circuit.rzz(-np.pi / 2, *edge)
    terms = [("Z", [qubit], 1 / len(qubits)) for qubit in qubits]
    return circuit, SparsePauliOp.from_sparse_list(terms, 127)


def grid_ising(side=12, layers=3):
    """Layers of RXX and RZ with shared angles, and −ΣXX − 3ΣZ on an open grid."""
    edges, width = rx.generators.grid_graph(side, side).edge_list(), side**2
    circuit, angles = QuantumCircuit(width), ParameterVector("t", 2 * layers)
    for layer in range(layers):
        for edge in edges:
            circuit.rxx(angles[2 * layer], *edge)
        circuit.rz(angles[2 * layer + 1], range(width))
    terms = [("XX", edge, -1) for edge in edges] + [("Z", [q], -3) for q in range(width)]
    return circuit, SparsePauliOp.from_sparse_list(terms, width)


def cubic_graph(nodes, seed):
    """The edges of a uniformly random 3-regular graph."""
    rng = np.random.default_rng(seed)
    while True:
        pairs = np.sort(rng.permutation(3 * nodes).reshape(-1, 2) // 3)
        edges = sorted({(a, b) for a, b in pairs.tolist() if a != b})
        if len(edges) == len(pairs):
            return edges


def max_cut(nodes=100, layers=3, seed=0):
    """QAOA on a 3-regular graph, and its cut fraction."""
    edges = cubic_graph(nodes, seed)
    circuit, angles = QuantumCircuit(nodes), ParameterVector("t", 2 * layers)
    circuit.ry(np.pi / 2, range(nodes))
    for layer in range(layers):
        for edge in edges:
            circuit.rzz(-angles[2 * layer], *edge)
        circuit.rx(2 * angles[2 * layer + 1], range(nodes))
    terms = [("ZZ", edge, -0.5 / len(edges)) for edge in edges] + [("", [], 0.5)]
    return circuit, SparsePauliOp.from_sparse_list(terms, nodes)


def tilted_ising(steps, side=10):
    """Trotter steps of an Ising model in a tilted field, and ZZ on one edge in the middle."""
    edges, width = rx.generators.grid_graph(side, side).edge_list(), side**2
    circuit, time_step = QuantumCircuit(width), Parameter("dt")
    for _ in range(steps):
        circuit.rx(2 * time_step, range(width))
        circuit.rz(2 * time_step, range(width))
        for edge in edges:
            circuit.rzz(3 * time_step, *edge)
    middle = (side + 1) * (side // 2 - 1)
    return circuit, SparsePauliOp.from_sparse_list([("ZZ", [middle, middle + 1], 1)], width)
