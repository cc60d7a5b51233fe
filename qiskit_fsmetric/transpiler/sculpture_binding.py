"""Passes that move a circuit's weights to well-conditioned values."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PropertySet
from qiskit.transpiler import AnalysisPass, TransformationPass
from qiskit.transpiler.passes import RemoveBarriers, RemoveDiagonalGatesBeforeMeasure

from .._compat import NeverEqual
from .._ir import lower, require_names
from .._util.seeds import resolve_seed
from ..errors import InputError
from ..typing import ValuesLike
from .declaration import REWRITE, Rewrite

if TYPE_CHECKING:
    from ..sculpture import Sculpture
    from ..typing import FilePath


class _BindingPass(TransformationPass, metaclass=NeverEqual):
    def binding(self, circuit: QuantumCircuit) -> Rewrite:
        raise NotImplementedError

    def run(self, dag: DAGCircuit) -> DAGCircuit:
        circuit = dag_to_circuit(dag, copy_operations=False)
        binding = self.property_set[REWRITE] = self.binding(circuit)
        return circuit_to_dag(binding.apply(circuit), copy_operations=False)

    def __call__(
        self, circuit: QuantumCircuit, property_set: PropertySet | None = None
    ) -> QuantumCircuit:
        """Bind without a PassManager, which would drop the layout of a transpiled circuit."""
        binding = self.binding(circuit)
        if property_set is not None:
            property_set[REWRITE] = binding
        return binding.apply(circuit)


class SculptureBinding(_BindingPass):
    """Bind the inputs to x, and replace each weight θ by θ + λ·θ_meta(x) (Eq. 20).

    With a model of a family of problems, θ = 0 is then near the optimum of the member x.
    The circuit may be logical or transpiled. Its parameters are matched to the model's by name.

    Args:
        model_or_path: A fitted Sculpture, or its checkpoint.
        x: One row of raw features.
        meta_scale: λ. The default is the one that the model was fitted for.
        task: Values for the weights θ, which bind the circuit fully.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> circuit, inputs, weights = fsm.ansatz.sculpture(2, layers=1)
        >>> model = fsm.Sculpture(circuit, inputs, seed=0)
        >>> _ = model.fit([[0.0, 1.0], [1.0, 0.0]], steps=2)
        >>> fsm.SculptureBinding(model, [0.5, 0.5])(circuit).num_parameters == len(weights)
        True
    """

    def __init__(
        self,
        model_or_path: Sculpture | FilePath,
        x: ArrayLike,
        *,
        meta_scale: float | None = None,
        task: ValuesLike | None = None,
    ) -> None:
        super().__init__()
        model = _as_model(model_or_path)
        row, split = model.values(x, meta_scale=meta_scale), model.split
        if row.size != row.shape[-1]:
            shape = model.transform(x).shape
            raise InputError(f"x must be one row of features, but has the shape {shape}.")
        self._circuit = model.circuit
        self._binding = Rewrite(
            "sculpture",
            inputs=_by_name(model.inputs, row.flat[split.input_columns]),
            offsets=_by_name(model.weights, row.flat[split.weight_columns]),
            fixed={} if task is None else _by_name(model.weights, split.task_values(task)),
        )

    def binding(self, circuit: QuantumCircuit) -> Rewrite:
        found = {parameter.name for parameter in circuit.parameters}
        expected = {*self._binding.inputs, *self._binding.offsets}
        if found < expected and "measure" in circuit.count_ops():
            found |= _unmeasurable(self._circuit)
        require_names(found, expected)
        return self._binding


class SculptCentering(_BindingPass):
    """Replace each parameter θ by θ + `sculpt(circuit).values`, so that training starts at 0."""

    def __init__(self, initial_point: ValuesLike | None = None, seed: int | None = None) -> None:
        super().__init__()
        self._initial_point = initial_point
        self._seed = resolve_seed(seed)

    def binding(self, circuit: QuantumCircuit) -> Rewrite:
        from ..sculpture import sculpt

        if not circuit.num_parameters:
            return Rewrite("sculpture", centred=True)
        result = sculpt(circuit, initial_point=self._initial_point, seed=self._seed)
        return Rewrite(
            "sculpture", offsets=_by_name(circuit.parameters, result.values), centred=True
        )


class SculptingLimits(AnalysisPass):
    """Refuse a circuit that is too large to sculpt, before a report is spent on it."""

    def run(self, dag: DAGCircuit) -> None:
        from ..sculpture import sculpting_metric

        if (circuit := dag_to_circuit(dag, copy_operations=False)).num_parameters:
            sculpting_metric(lower(circuit))


def _as_model(model_or_path: Sculpture | FilePath) -> Sculpture:
    from ..sculpture import Sculpture

    if isinstance(model_or_path, str | os.PathLike):
        return Sculpture.load(model_or_path)
    if not isinstance(model_or_path, Sculpture):
        kind = type(model_or_path).__name__
        raise InputError(f"The model must be a Sculpture or the path of one, not a {kind}.")
    return model_or_path


def _by_name(parameters: Iterable[Parameter], values: Iterable[float]) -> dict[str, float]:
    return {p.name: float(value) for p, value in zip(parameters, values, strict=True)}


def _unmeasurable(circuit: QuantumCircuit) -> set[str]:
    """The parameters that Qiskit deletes with diagonal gates before final measurements."""
    measured = circuit.remove_final_measurements(inplace=False)
    measured.measure_all()
    measured = RemoveBarriers()(measured)
    size = None
    while size != len(measured):
        size, measured = len(measured), RemoveDiagonalGatesBeforeMeasure()(measured)
    return {p.name for p in circuit.parameters} - {p.name for p in measured.parameters}
