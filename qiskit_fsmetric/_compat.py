"""Every use of Qiskit's and the runtime's internals. tests/test_compat.py fails when one moves."""

import inspect
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from qiskit.circuit import ParameterExpression
from qiskit.circuit.parameterexpression import op_code_to_method
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PassManagerState, PropertySet, WorkflowStatus
from qiskit.passmanager.base_passmanager import _run_workflow
from qiskit.primitives.containers.estimator_pub import EstimatorPub as EstimatorPub
from qiskit.providers import BackendV2
from qiskit.transpiler import (
    PassManager,
    PassManagerConfig,
    Target,
    TranspileLayout,
    generate_preset_pass_manager,
)
from qiskit.transpiler.basepasses import MetaPass
from qiskit.transpiler.preset_passmanagers.clifford_t import clifford_t_pass_manager_legacy
from qiskit.transpiler.preset_passmanagers.common import is_clifford_t_basis
from qiskit.transpiler.preset_passmanagers.plugin import PassManagerStagePluginManager

if TYPE_CHECKING:
    from qiskit_ibm_runtime.options_models import EstimatorOptions, ZneOptions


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


def input_layout() -> TranspileLayout | None:
    """The layout of the circuit that the innermost PassManager is running on.

    A DAG does not carry it, and a pass is given nothing else.
    """
    return getattr(_local_of_caller(_run_workflow, "program"), "layout", None)


def preset_backend() -> BackendV2 | None:
    """The backend that Qiskit is building a preset pass manager for. Plugins get its Target."""
    return _local_of_caller(generate_preset_pass_manager, "backend")


def _local_of_caller(function: Callable[..., object], name: str) -> Any:
    frame, code = inspect.currentframe(), inspect.unwrap(function).__code__
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    return None if frame is None else frame.f_locals[name]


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


class AerErrors(NamedTuple):
    """What a NoiseModel holds. Its public `to_dict` is slow on a large device, and omits delays."""

    gates: dict[tuple[str, tuple[int, ...] | None], Any]  # by label and qubits; None is any qubits
    readout: dict[tuple[int, ...] | None, Any]
    passes: list[Any]


def aer_errors(model: Any) -> AerErrors:
    gates: dict[tuple[str, tuple[int, ...] | None], Any]
    gates = {(name, None): error for name, error in model._default_quantum_errors.items()}
    for name, errors in model._local_quantum_errors.items():
        gates |= {(name, tuple(qubits)): error for qubits, error in errors.items()}
    readout: dict[tuple[int, ...] | None, Any]
    readout = {tuple(qubits): error for qubits, error in model._local_readout_errors.items()}
    if model._default_readout_error is not None:
        readout[None] = model._default_readout_error
    return AerErrors(gates, readout, list(model._custom_noise_passes))


def aer_relaxation(
    noise_pass: Any,
) -> tuple[Any, Any, Any, float | None, Target | None, tuple[type, ...]]:
    """A RelaxationNoisePass's T1s, T2s, excited populations, dt, Target and instruction types."""
    p = noise_pass
    return p._t1s, p._t2s, p._p1s, p._dt, p._target, tuple(p._ops)


def final_options(options: "EstimatorOptions | dict[str, Any]") -> "EstimatorOptions":
    """The options, with the resilience level's defaults filled in."""
    from qiskit_ibm_runtime.executor_estimator.finalize_options import finalize_estimator_options
    from qiskit_ibm_runtime.options_models import EstimatorOptions

    return finalize_estimator_options(EstimatorOptions.model_validate(options))


def twirling_split(shots: int, options: "EstimatorOptions") -> tuple[int, int]:
    """The randomizations of a circuit, and the shots of each, under finalised options."""
    from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots
    from qiskit_ibm_runtime.executor_estimator.pec import calculate_pec_twirling_shots

    twirling, pec = options.twirling, options.resilience.pec_mitigation
    if not (twirling.enable_gates or twirling.enable_measure):
        return 1, shots
    split = calculate_pec_twirling_shots if pec else calculate_twirling_shots
    return split(shots, twirling.num_randomizations, twirling.shots_per_randomization)


def noise_factors(zne: "ZneOptions") -> list[float]:
    from qiskit_ibm_runtime.executor_estimator.utils import resolve_noise_factors

    return resolve_noise_factors(zne)[0].tolist()


def is_server_side(estimator: object) -> bool:
    modules = (kind.__module__ for kind in type(estimator).__mro__)
    return "qiskit_ibm_runtime.server_side.estimator" in modules


def without_unset(options: dict[str, Any]) -> dict[str, Any]:
    """The options of the server-side estimator that have a value."""
    from qiskit_ibm_runtime.options.utils import remove_dict_unset_values, remove_empty_dict

    remove_dict_unset_values(options)
    remove_empty_dict(options)
    return options


def http_status(error: BaseException | None) -> int | None:
    """The status behind one of the runtime's errors, which hide the error that they wrap."""
    while error is not None and not hasattr(error, "status_code"):
        error = error.__context__
    return getattr(error, "status_code", None)


def fold_rzz(pub: EstimatorPub, backend: BackendV2) -> EstimatorPub:
    """Rewrite a PUB so that every rzz angle lies in [0, π/2]."""
    from qiskit_ibm_runtime import EstimatorV2
    from qiskit_ibm_runtime.transpiler.passes.basis.fold_rzz_angle import convert_to_rzz_valid_pub

    return convert_to_rzz_valid_pub(EstimatorV2(mode=backend), pub)
