"""What the package's functions accept, for editors and type checkers."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.providers import BackendV2
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp
from qiskit.transpiler import Target

if TYPE_CHECKING:
    from distributed import Client
    from qiskit_ibm_runtime import Session

FilePath: TypeAlias = str | os.PathLike[str]
ParametersLike: TypeAlias = Parameter | Iterable["ParametersLike"]
"""A Parameter, a vector, or any nesting of them."""
ValuesLike: TypeAlias = ArrayLike | Mapping[ParametersLike, ArrayLike]
"""An array (..., num_parameters) in `circuit.parameters` order, or a mapping by Parameter."""
ObservableLike: TypeAlias = SparsePauliOp | SparseObservable | Pauli | str | Mapping[str, float]
DistributionLike: TypeAlias = Mapping[ParametersLike, object]
"""For each Parameter or group: a number, `(low, high)`, a SciPy distribution or data rows."""
NoiseLike: TypeAlias = BackendV2 | Target
BackendLike: TypeAlias = "BackendV2 | Session"
"""A backend, or the runtime's Session or Batch."""
Approximation: TypeAlias = Literal["full", "block-diag", "diag"]
APPROXIMATIONS = get_args(Approximation)
ObservableLayout: TypeAlias = Literal["logical", "physical"]
VarianceMethod: TypeAlias = Literal["auto", "statevector", "pauli-paths"]
Objective: TypeAlias = Literal["exact", "block-diag"]
FeatureScale: TypeAlias = Literal["minmax", "standard"]
GradientRule: TypeAlias = Literal["exact", "spsa"]
StartName: TypeAlias = Literal["small", "sculpted", "uniform", "zeros"]
Family: TypeAlias = str | QuantumCircuit | Callable[[int, int], QuantumCircuit]
"""A family's name, one circuit, or a function `(num_qubits, reps)`."""
Families: TypeAlias = Family | Iterable[Family] | Mapping[str, Family]
Scheduler: TypeAlias = "Client | str"
"""A Dask Client, or a scheduler's address."""
