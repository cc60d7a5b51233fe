"""What the package's functions accept, for editors and type checkers."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias, Union, get_args

from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Parameter
from qiskit.providers import BackendV2
from qiskit.quantum_info import Pauli, PauliLindbladMap, SparseObservable, SparsePauliOp
from qiskit.transpiler import Target

if TYPE_CHECKING:
    from distributed import Client
    from qiskit_aer.noise import NoiseModel
    from qiskit_ibm_runtime import Session
    from scipy.stats.distributions import rv_frozen

FilePath: TypeAlias = str | os.PathLike[str]
ParametersLike: TypeAlias = Parameter | Iterable["ParametersLike"]
"""A Parameter, a vector, or any nesting of them."""
ValuesLike: TypeAlias = ArrayLike | Mapping[ParametersLike, ArrayLike]
"""An array (..., num_parameters) in `circuit.parameters` order, or a mapping by Parameter."""
InputsLike: TypeAlias = (
    ParametersLike | tuple[ParametersLike, ArrayLike] | Mapping[ParametersLike, ArrayLike]
)
"""The Parameters that take data: alone, as `(parameters, rows)`, or as `{parameters: rows}`."""
ObservableLike: TypeAlias = (
    SparsePauliOp
    | SparseObservable
    | Pauli
    | str
    | Mapping[str, float]
    | Sequence[tuple[str, float]]
)
"""An operator, a Pauli label, or labels with their coefficients."""
DistributionName: TypeAlias = Literal["small", "uniform"]
DistributionLike: TypeAlias = Union[
    DistributionName, tuple[float, float], "rv_frozen", Mapping[ParametersLike, object]
]
"""For all trainable parameters: "small" (within ±0.1), "uniform", `(low, high)` or a SciPy
distribution. Or a mapping from each Parameter or group to one of these, a number or data rows."""
LearnedLayers: TypeAlias = Iterable[tuple[CircuitInstruction, PauliLindbladMap]]
"""Layers of gates, each with its learned noise."""
NoiseLike: TypeAlias = Union[BackendV2, Target, "NoiseModel", LearnedLayers]
"""A device's calibration, an Aer noise model, or learned Pauli-Lindblad layers."""
BackendLike: TypeAlias = "BackendV2 | Session"
"""A backend, or the runtime's Session or Batch."""
Approximation: TypeAlias = Literal["full", "block-diag", "diag"]
APPROXIMATIONS = get_args(Approximation)
ObservableLayout: TypeAlias = Literal["logical", "physical"]
EntanglementMethod: TypeAlias = Literal["auto", "statevector", "pauli-paths"]
VarianceMethod: TypeAlias = Literal["auto", "statevector", "pauli-paths", "propagation"]
Objective: TypeAlias = Literal["exact", "block-diag"]
FeatureScale: TypeAlias = Literal["minmax", "standard"]
GradientRule: TypeAlias = Literal["exact", "spsa"]
StartName: TypeAlias = Literal["small", "pretrained", "sculpted", "uniform", "zeros"]
Family: TypeAlias = str | QuantumCircuit | Callable[[int, int], QuantumCircuit]
"""A family's name, one circuit, or a function `(num_qubits, reps)`."""
Families: TypeAlias = Family | Iterable[Family] | Mapping[str, Family]
Scheduler: TypeAlias = "Client | str"
"""A Dask Client, or a scheduler's address."""
