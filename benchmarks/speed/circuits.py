"""The circuits and the observable that several topics share."""

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp, random_unitary


def qaoa(width, reps):
    circuit = QuantumCircuit(width)
    circuit.h(range(width))
    for gamma, beta in zip(ParameterVector("γ", reps), ParameterVector("β", reps), strict=True):
        for qubit in range(width):
            for distance in (1, 3):
                circuit.rzz(2 * gamma, qubit, (qubit + distance) % width)
        circuit.rx(2 * beta, range(width))
    return circuit


def unitary_blocks(width, reps):
    circuit, angles = QuantumCircuit(width), iter(ParameterVector("θ", width * reps))
    for rep in range(reps):
        for qubit in range(width):
            circuit.ry(next(angles), qubit)
        for qubit in range(rep % 2, width - 1, 2):
            circuit.unitary(random_unitary(4, seed=rep * width + qubit), [qubit, qubit + 1])
    return circuit


def linear(width, reps):
    return efficient_su2(width, reps=reps, entanglement="linear")


def total_z(width):
    return SparsePauliOp.from_sparse_list([("Z", [q], 1) for q in range(width)], width)


def ring_zz(width):
    terms = [("ZZ", [q, (q + 1) % width], 1) for q in range(width)]
    return SparsePauliOp.from_sparse_list(terms, width)
