"""The block-diagonal metric, measured through an estimator."""

import numpy as np
from qiskit.quantum_info import PauliList, SparsePauliOp

from .gate_angles import GateAngles, Layer
from .jobs import Request
from .run import Run


class MeasuredMetric:
    """g_jk = (⟨P_j P_k⟩ − ⟨P_j⟩⟨P_k⟩) / 4 in the state before a layer (arXiv:1909.02108).

    A layer needs one circuit. Entries between gates of different layers count as zero, also
    where the gates share a parameter. The layers' circuits are not tailored, since each would
    take a search of its own.
    """

    def __init__(self, gates: GateAngles, run: Run, approx: str, placed: bool) -> None:
        self._gates = gates
        self._diagonal = approx == "diag"
        self._blocks = [_Block(layer) for layer in gates.layers()]
        self.experiments = [
            run.experiment(block.circuit, block.observables, placed=placed, plain=True)
            for block in self._blocks
        ]

    def requests(self, point: np.ndarray) -> list[Request]:
        """Return what has to be estimated for the metric at `point`."""
        angles = self._gates.angles.evaluate(point[None])
        return [
            Request(experiment, angles[:, block.earlier_gates])
            for experiment, block in zip(self.experiments, self._blocks, strict=True)
        ]

    def assemble(self, point: np.ndarray, moments: list[np.ndarray]) -> np.ndarray:
        """Return the metric by the user's parameters, from the answers to `requests`."""
        jacobian = self._gates.angles.jacobian(point)
        metric = np.zeros((len(point), len(point)))
        for block, values in zip(self._blocks, moments, strict=True):
            slopes = jacobian[block.gates]
            metric += slopes.T @ block.covariance(values[0]) @ slopes / 4
        return np.diag(np.diag(metric)) if self._diagonal else metric


class _Block:
    """The distinct Paulis among a layer's axes and their products."""

    def __init__(self, layer: Layer) -> None:
        self.gates = layer.gates
        self.circuit = layer.before
        self.earlier_gates = [parameter.index for parameter in self.circuit.parameters]
        terms = [("", [], 1), *((letters, wires, 1) for letters, wires in layer.axes)]
        axes = SparsePauliOp.from_sparse_list(terms, self.circuit.num_qubits).paulis
        # The axes agree on every wire that they share, so their products carry no phase.
        bits = np.hstack([axes.z, axes.x])
        products = (bits[:, None] ^ bits).reshape(-1, bits.shape[1])
        distinct, index = np.unique(products, axis=0, return_inverse=True)
        self._index = index.reshape(len(bits), len(bits))
        # The identity sorts first, and needs no measuring.
        paulis = PauliList.from_symplectic(*np.hsplit(distinct[1:], 2))
        self.observables = [SparsePauliOp(pauli) for pauli in paulis]

    def covariance(self, values: np.ndarray) -> np.ndarray:
        moments = np.append(1.0, values)[self._index]
        return moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
