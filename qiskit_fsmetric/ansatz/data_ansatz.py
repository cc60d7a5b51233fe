"""A circuit together with the Parameters that take its data."""

from __future__ import annotations

from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from ..typing import ParametersLike


class Ansatz(tuple):
    """The tuple `(circuit, inputs)` or `(circuit, inputs, weights)`, as a value in a grid.

    scikit-learn's searches hand their values to NumPy, which takes a plain tuple apart down to
    the circuit's gates, and fails there. It leaves this one whole.

    Args:
        circuit: A circuit with Parameters for the data and for the weights.
        inputs: The Parameters that take the data, in the order of its columns.
        weights: Optionally, the trainable Parameters.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes, z_feature_map
        >>> encoding = z_feature_map(2)
        >>> Ansatz(encoding.compose(real_amplitudes(2, reps=1)), encoding.parameters)
        Ansatz(ZFeatureMap: 2 qubits, 6 parameters)
    """

    def __new__(
        cls, circuit: QuantumCircuit, inputs: ParametersLike, *weights: ParametersLike
    ) -> Ansatz:
        return super().__new__(cls, (circuit, inputs, *weights))

    def __getnewargs__(self) -> tuple[object, ...]:
        return tuple(self)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return Ansatz(*part) if isinstance(index, slice) and range(3)[index] == range(2) else part

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        whole = np.empty((), dtype=object)
        whole.fill(self)
        return whole

    def __repr__(self) -> str:
        circuit = self[0]
        sizes = f"{circuit.num_qubits} qubits, {circuit.num_parameters} parameters"
        return f"Ansatz({circuit.name}: {sizes})"
