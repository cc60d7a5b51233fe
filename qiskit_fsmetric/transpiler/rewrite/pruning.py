"""`prune`: a circuit without the parameters that add no direction to its metric."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import CircuitInstruction, ControlledGate, Parameter, QuantumCircuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.transpiler import TransformationPass

from ..._compat import NeverEqual
from ..._ir import acts_on_qubits, as_program, lower, parameter_list, read_roles
from ..._util.seeds import resolve_seed
from ..._util.text import counted, printable
from ...measures import Sampler, conditioning
from ...typing import DistributionLike, InputsLike, ParametersLike
from ..declaration import REWRITE, Rewrite

_SELF_INVERSE = frozenset({"x", "y", "z", "h", "cx", "cy", "cz", "ecr", "swap", "ccx"})
_MOST_TRIALS = 24
_NAMES_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Pruned:
    """The result of `prune`.

    Attributes:
        circuit: The original with the `removed` parameters fixed, and without needless gates.
        removed: Each parameter that was fixed, with its value: 0 unless that loses a direction.
        removed_gates: How many gates of each name went.
        rank: The directions in which the state can move, before and after alike.
        seed: Repeats the result.
    """

    circuit: QuantumCircuit
    removed: dict[Parameter, float]
    removed_gates: dict[str, int]
    rank: int
    seed: int

    @property
    def steps(self) -> tuple[str, ...]:
        """What was done, in words."""
        if not self.removed:
            return ()
        names = [printable(parameter.name) for parameter in self.removed]
        shown = ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)
        fixed = f"fixed {counted(len(names), 'redundant parameter')} ({shown})"
        gates = ", ".join(f"{n} {printable(name)}" for name, n in self.removed_gates.items())
        return (fixed, f"removed the gates {gates}") if gates else (fixed,)

    def __repr__(self) -> str:
        steps = "; ".join(self.steps) or "no parameter is redundant"
        return f"Pruned({steps}; the metric has rank {self.rank})"


def prune(
    circuit: QuantumCircuit,
    *,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
    seed: int | None = None,
) -> Pruned:
    """Fix the parameters that add no direction to the metric, and drop the gates this idles.

    The pruned circuit reaches a set of states of the same dimension, over all the data together.
    It is cheaper to differentiate, but spare parameters can help an optimiser past local minima.

    Args:
        circuit: A logical or transpiled circuit that starts from |0…0⟩.
        wrt: The trainable parameters. The default is all but the `inputs`.
        inputs: The parameters that take data, which are never fixed; with their data,
            `(parameters, rows)`.
        distribution: What the parameters are drawn from, as in `conditioning`.
        seed: Fixes the samples. One is drawn and recorded if none is given.

    Returns:
        The smaller circuit, and what went.

    Raises:
        InputError: If an argument does not fit the circuit.
        LimitError: If the circuit is too wide for its metric.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> result = prune(real_amplitudes(2, reps=4), seed=0)
        >>> result.circuit.num_parameters, result.circuit.count_ops()["cx"]
        (3, 1)
    """
    parameters, seed = as_program(circuit).parameters, resolve_seed(seed)
    roles = read_roles(parameters, wrt, inputs, distribution)
    # Of two equal parameters `conditioning` names the later in `wrt`. Here that is the earlier in
    # the circuit, since entanglers that lose the rotations before them act on |0⟩ and can go too.
    first_use = {p: k for k, item in reversed([*enumerate(circuit.data)]) for p in _named(item)}
    trainable = sorted(roles.wrt or parameters, key=lambda p: -first_use.get(p, -1))
    whole = conditioning(circuit, wrt=trainable, distribution=roles.distribution, seed=seed)
    redundant = sorted(whole.redundant, key=parameters.index)
    kept = [parameter for parameter in trainable if parameter not in set(redundant)]

    def keeps_rank(values: Mapping[Parameter, float]) -> bool:
        pinned = _pinned(roles.distribution, values)
        return (
            not kept
            or not conditioning(circuit, wrt=kept, distribution=pinned, seed=seed).redundant
        )

    drawn = Sampler(parameters, roles.distribution, seed).rows(0, 1)[0]
    values = {parameter: float(drawn[parameters.index(parameter)]) for parameter in redundant}
    groups = [redundant] if redundant else []
    for _ in range(_MOST_TRIALS):
        if not groups:
            break
        group = groups.pop(0)
        if _is_defined_at_zero(circuit, group) and keeps_rank(values | dict.fromkeys(group, 0.0)):
            values |= dict.fromkeys(group, 0.0)
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]

    result = _without_needless_gates(circuit, values) if values else circuit.copy()
    counts, left = circuit.count_ops(), result.count_ops()
    gates = {name: n - left.get(name, 0) for name, n in counts.items() if n > left.get(name, 0)}
    return Pruned(result, values, gates, len(kept), seed)


def _named(item: CircuitInstruction) -> list[Parameter]:
    return [p for angle in item.params for p in getattr(angle, "parameters", ())]


def _is_defined_at_zero(circuit: QuantumCircuit, group: list[Parameter]) -> bool:
    try:
        circuit.assign_parameters(dict.fromkeys(group, 0.0))
    except (ZeroDivisionError, TypeError, ValueError):
        return False
    return True


def _pinned(
    distribution: Mapping[ParametersLike, object], values: Mapping[Parameter, float]
) -> dict[ParametersLike, object]:
    """Return the distribution with these parameters at their values."""
    pinned: dict[ParametersLike, object] = dict(values.items())
    for key, source in distribution.items():
        members = parameter_list(key, "distribution")
        free = tuple(parameter for parameter in members if parameter not in values)
        # A range serves any part of its group. Other sources may have an entry for each member.
        if len(free) == len(members) or (free and isinstance(source, tuple)):
            pinned[free] = source
    return pinned


def _without_needless_gates(
    circuit: QuantumCircuit, values: Mapping[Parameter, float]
) -> QuantumCircuit:
    """Bind the values, and drop identities, gates controlled by a |0⟩, and pairs that cancel."""
    bound = circuit.assign_parameters(values)
    kept: dict[int, CircuitInstruction] = {}
    history: dict[object, list[int]] = {qubit: [] for qubit in circuit.qubits}
    touched: set[object] = set()
    for index, (item, original) in enumerate(zip(bound.data, circuit.data, strict=True)):
        if original.is_parameterized() and not item.is_parameterized() and _is_identity(item):
            continue
        gate = item.operation
        if isinstance(gate, ControlledGate) and not item.is_parameterized():
            controls = enumerate(item.qubits[: gate.num_ctrl_qubits])
            if any(gate.ctrl_state >> k & 1 and qubit not in touched for k, qubit in controls):
                continue
        before = {history[qubit][-1] if history[qubit] else None for qubit in item.qubits}
        last = before.pop() if len(before) == 1 else None
        if last is not None and item.name in _SELF_INVERSE and kept[last] == item:
            del kept[last]
            for qubit in item.qubits:
                history[qubit].pop()
            continue
        kept[index] = item
        touched.update(item.qubits if acts_on_qubits(item.name) else ())
        for qubit in item.qubits:
            history[qubit].append(index)
    result = bound.copy_empty_like()
    for item in kept.values():
        result.append(item, copy=False)
    return result


def _is_identity(item: CircuitInstruction) -> bool:
    alone = QuantumCircuit(list(item.qubits), list(item.clbits))
    alone.append(item, copy=False)
    program, nothing = lower(alone), lower(alone.copy_empty_like())
    is_still = not np.sin(program.angles.offsets / 2).round(14).any()
    return is_still and (program.x_images, program.z_images) == (nothing.x_images, nothing.z_images)


class PruneRedundant(TransformationPass, metaclass=NeverEqual):
    """Apply `prune`, whose arguments it takes. `property_set["pruned"]` says what went.

    Args:
        wrt, inputs, distribution, seed: As for `prune`.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> PruneRedundant(seed=0)(real_amplitudes(2, reps=4)).num_parameters
        3
    """

    def __init__(
        self,
        *,
        wrt: ParametersLike | None = None,
        inputs: InputsLike | None = None,
        distribution: DistributionLike | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        self._wrt = None if wrt is None else parameter_list(wrt, "wrt")
        self._inputs, self._distribution, self._seed = inputs, distribution, resolve_seed(seed)

    def run(self, dag: DAGCircuit) -> DAGCircuit:
        circuit = dag_to_circuit(dag, copy_operations=False)
        if not circuit.num_parameters:
            return dag
        result = self.property_set["pruned"] = prune(
            circuit,
            wrt=self._wrt,
            inputs=self._inputs,
            distribution=self._distribution,
            seed=self._seed,
        )
        fixed = {parameter.name: value for parameter, value in result.removed.items()}
        self.property_set[REWRITE] = Rewrite("prune", fixed=fixed, steps=result.steps)
        return circuit_to_dag(result.circuit, copy_operations=False)
