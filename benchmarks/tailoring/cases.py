"""Circuits and observables on which rewrites gain much, little and nothing."""

import rustworkx as rx
from qiskit.circuit.library import efficient_su2, qaoa_ansatz, real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from tests.molecules import uccsd


def z(width, qubit):
    return SparsePauliOp.from_sparse_list([("Z", [qubit], 1)], width)


def chain(width, bonds, field=""):
    terms = [(bond, [q, q + 1], -1) for bond in bonds for q in range(width - 1)]
    terms += [(axis, [q], -1) for axis in field for q in range(width)]
    return SparsePauliOp.from_sparse_list(terms, width)


def max_cut(nodes, reps):
    """QAOA on a random 3-regular graph."""
    edges = sorted(rx.random_regular_graph(nodes, 3, seed=0).edge_list())
    cost = SparsePauliOp.from_sparse_list([("ZZ", edge, 1) for edge in edges], nodes)
    return qaoa_ansatz(cost, reps=reps), cost


def problems():
    """Each has a circuit, an observable, and the options that say what is trained."""
    family, ising = fsm.ansatz.family, lambda width: chain(width, ["ZZ"], "X")
    features = zz_feature_map(6)
    return {
        "hea_ring(10, 4), Z0": (family("hea_ring", 10, 4), z(10, 0), {}),
        "hea_ring(6, 3), Ising": (family("hea_ring", 6, 3), ising(6), {}),
        "efficient_su2_full(8, 2), Ising": (family("efficient_su2_full", 8, 2), ising(8), {}),
        "efficient_su2_full(8, 2), Z4": (family("efficient_su2_full", 8, 2), z(8, 4), {}),
        "efficient_su2(12, 3), Heisenberg": (efficient_su2(12), chain(12, ["XX", "YY", "ZZ"]), {}),
        "real_amplitudes_linear(8, 4), Z0": (family("real_amplitudes_linear", 8, 4), z(8, 0), {}),
        "ttn(8, 3), Z0": (family("ttn", 8, 3), z(8, 0), {}),
        "QAOA, 12 nodes, p = 2": (*max_cut(12, 2), {}),
        "zz_feature_map(6) + real_amplitudes, Z0": (
            features.compose(real_amplitudes(6)),
            z(6, 0),
            {"inputs": list(features.parameters)},
        ),
        **{f"UCCSD, {name}": (*uccsd(name), {}) for name in ("H2", "LiH", "H4")},
    }
