"""Every use of Qiskit's and the runtime's internals. tests/test_compat.py fails when one moves."""

import math
from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression
from qiskit.circuit.parameterexpression import op_code_to_method
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PassManagerState, PropertySet, WorkflowStatus
from qiskit.primitives.containers.estimator_pub import EstimatorPub as EstimatorPub
from qiskit.providers import BackendV2
from qiskit.transpiler import PassManager, PassManagerConfig, StagedPassManager
from qiskit.transpiler.basepasses import MetaPass
from qiskit.transpiler.preset_passmanagers.clifford_t import clifford_t_pass_manager_legacy
from qiskit.transpiler.preset_passmanagers.common import is_clifford_t_basis
from qiskit.transpiler.preset_passmanagers.plugin import PassManagerStagePluginManager

INPUT_LAYOUT = "fsmetric_input_layout"


def postfix(expression: ParameterExpression) -> Iterator[tuple[list[object], str]]:
    """Yield the operands to push and the method to call, for each step of an expression.

    The public reader, sympify, is built on eval, which must not see expressions from a file.
    """
    for step in expression._qpy_replay:
        yield [x for x in (step.lhs, step.rhs) if x is not None], op_code_to_method(step.op)


class NeverEqual(MetaPass):
    """For passes. Qiskit skips one whose arguments equal an earlier one's, and fails on arrays."""

    def __call__(cls, *args: object, **kwargs: object) -> object:
        instance = type.__call__(cls, *args, **kwargs)
        instance._hash = id(instance)
        return instance


class LayoutKeeper(PassManager):
    """Puts its input's layout, which a DAG does not carry, into the property INPUT_LAYOUT."""

    def _passmanager_frontend(self, input_program: QuantumCircuit, **kwargs: object) -> DAGCircuit:
        self.property_set[INPUT_LAYOUT] = input_program.layout
        return super()._passmanager_frontend(input_program, **kwargs)


class StagedLayoutKeeper(LayoutKeeper, StagedPassManager):
    """The same, with stages."""


def run_on_dag(
    passes: PassManager, dag: DAGCircuit, properties: PropertySet
) -> tuple[DAGCircuit, PropertySet]:
    """Continue a transpilation, which `PassManager.run` would start anew."""
    state = PassManagerState(WorkflowStatus(), properties)
    dag, state = passes.to_flow_controller().execute(dag, state)
    return dag, state.property_set


def is_clifford_t(config: PassManagerConfig) -> bool:
    return is_clifford_t_basis(config.basis_gates, config.target)


def preset_stage(stage: str, config: PassManagerConfig, level: int | None) -> PassManager | None:
    """Build a stage as Qiskit's preset pipeline would."""
    if is_clifford_t(config):
        return getattr(clifford_t_pass_manager_legacy(config, level), stage)
    method = getattr(config, f"{stage}_method") or "default"
    return PassManagerStagePluginManager().get_passmanager_stage(stage, method, config, level)


def twirled_shots(shots: int, randomizations: int | str, shots_each: int | str) -> int:
    """The shots that the runtime's client sends for a twirled circuit."""
    from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots

    return math.prod(calculate_twirling_shots(shots, randomizations, shots_each))


def fold_rzz(pub: EstimatorPub, backend: BackendV2) -> EstimatorPub:
    """Rewrite a PUB so that every rzz angle lies in [0, π/2]."""
    from qiskit_ibm_runtime import EstimatorV2
    from qiskit_ibm_runtime.transpiler.passes.basis.fold_rzz_angle import convert_to_rzz_valid_pub

    return convert_to_rzz_valid_pub(EstimatorV2(mode=backend), pub)
