"""From a QuantumCircuit to a Program."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression, QuantumCircuit
from qiskit.transpiler import TranspileLayout

from .._util.limits import require_memory
from .._util.recent import REMEMBERED_SIZE, recent
from ..errors import UnsupportedCircuitError
from .angles import AngleMap, AngleReader, SymbolicAngle
from .frame import Frame
from .gates import PRIMITIVES, Controlled, Turn, leaves
from .instructions import NON_GATES, without_boxes
from .program import Program


def lower(
    circuit: QuantumCircuit,
    *,
    logical_wires: Sequence[int] | None = None,
    parameters: Sequence[Parameter] | None = None,
) -> Program:
    """Lower a circuit of any width, in time linear in its gates.

    Args:
        circuit: The circuit. Final measurements, barriers and delays are ignored.
        logical_wires: The wire that holds each logical qubit at the end; by default the layout's.
        parameters: The columns of a row of values; by default `circuit.parameters`. Those that
            the circuit lacks have no effect.
    """
    flat = without_boxes(circuit)
    gates = leaves(flat)
    first = list(islice(gates, REMEMBERED_SIZE * (circuit.num_qubits < REMEMBERED_SIZE)))

    def lowered() -> Program:
        lowering = Lowering(flat, parameters)
        for leaf in chain(first, gates):
            lowering.apply(*leaf)
        return lowering.finish(logical_wires)

    if not 0 < len(first) < REMEMBERED_SIZE:
        return lowered()
    columns = tuple(circuit.parameters if parameters is None else parameters)
    content = [(name, wires, *map(_identity, angles)) for name, wires, angles in first]
    return replace(
        recent((circuit.num_qubits, columns, content), lowered),
        circuit=flat,
        parameters=columns,
        logical_wires=tuple(layout_wires(circuit) if logical_wires is None else logical_wires),
    )


def _identity(angle: float | SymbolicAngle) -> object:
    """Return something that is equal only for exactly equal angles."""
    if isinstance(angle, float | Parameter):
        return angle
    # Qiskit compares expressions with a tolerance.
    return (str(angle), angle) if isinstance(angle, ParameterExpression) else object()


def layout_wires(circuit: QuantumCircuit) -> tuple[int, ...]:
    """Return the wire on which each logical qubit ends."""
    return final_wires(circuit.layout) or tuple(range(circuit.num_qubits))


def final_wires(layout: TranspileLayout | None) -> tuple[int, ...] | None:
    try:
        return None if layout is None else tuple(layout.final_index_layout())
    except AttributeError:  # The layout that Qiskit gives OpenQASM on physical qubits ($0, $1).
        raise UnsupportedCircuitError(
            "The circuit is on physical qubits but, as in OpenQASM, does not say which of them "
            "hold the logical ones. Give the logical circuit, or save the transpiled one as QPY."
        ) from None


class Lowering:
    """Feeds a circuit's instructions to a Frame, one at a time."""

    def __init__(self, circuit: QuantumCircuit, parameters: Sequence[Parameter] | None) -> None:
        # Each wire has two bit masks as wide as the circuit, and a report keeps several programs.
        require_memory(circuit.num_qubits**2, f"A circuit of {circuit.num_qubits:,} qubits")
        self.circuit = without_boxes(circuit)
        self.parameters = tuple(circuit.parameters if parameters is None else parameters)
        self.frame = Frame(circuit.num_qubits)
        self._reader = AngleReader(self.parameters)
        self._measured: set[int] = set()
        if parameters is not None and (new := set(circuit.parameters) - set(parameters)):
            raise UnsupportedCircuitError(
                f"The circuit has gained the parameter {min(p.name for p in new)!r}."
            )

    def apply(
        self, name: str, wires: Sequence[int], params: Sequence[float | SymbolicAngle]
    ) -> None:
        if name in NON_GATES:
            self._apply_non_gate(name, wires)
            return
        if self._measured and not self._measured.isdisjoint(wires):
            self._apply_after_measurement(name, wires)
        frame = self.frame
        for step in PRIMITIVES[name]:
            if type(step) is Turn:
                qubits, axes, angle, parameter = step
                if parameter is not None:
                    value = params[parameter]
                    if isinstance(value, SymbolicAngle):
                        self._rotate([wires[q] for q in qubits], axes, angle, value)
                        continue
                    angle *= value
                if len(qubits) == 1:
                    frame.turn(wires[qubits[0]], axes[0], angle)
                else:
                    frame.turn_jointly([wires[q] for q in qubits], axes, angle)
            elif type(step) is Controlled:
                frame.control(wires[0], wires[1], step.axis)
            else:
                frame.swap(*wires)

    def finish(self, logical_wires: Sequence[int] | None = None) -> Program:
        frame = self.frame
        frame.finish()
        if logical_wires is None:
            logical_wires = layout_wires(self.circuit)
        angles = AngleMap(
            len(self.parameters), frame.terms, np.array(frame.offsets), self._reader.expressions
        )
        return Program(
            self.circuit,
            self.parameters,
            tuple(logical_wires),
            frame.paulis,
            angles,
            frame.x_images,
            frame.z_images,
        )

    def _rotate(
        self, wires: Sequence[int], axes: Sequence[int], scale: float, angle: SymbolicAngle
    ) -> None:
        terms, constant = self._reader.read(angle)
        if scale != 1:
            terms = tuple((source, scale * coefficient) for source, coefficient in terms)
            constant *= scale
        if terms:
            # The constant goes through the gauge, so that π + a and a give the same rotation.
            shift = self._reader.quarter_turns(terms)
            self.frame.rotate(wires, axes, terms, -shift)
            constant += shift
        if constant:
            self.frame.turn_jointly(wires, axes, constant)

    def _apply_non_gate(self, name: str, wires: Sequence[int]) -> None:
        if name == "measure":
            self._measured.update(wires)
        elif name == "reset" and not self.frame.is_zero(wires[0]):
            raise UnsupportedCircuitError(
                f"Qubit {wires[0]} is reset in mid-circuit, so the circuit has no pure state."
            )

    def _apply_after_measurement(self, name: str, wires: Sequence[int]) -> None:
        if name == "swap":
            # Routing may move a qubit that has had its final measurement.
            moved = {wires[1 - end] for end in (0, 1) if wires[end] in self._measured}
            self._measured = self._measured.difference(wires) | moved
            return
        raise UnsupportedCircuitError(
            f"Qubit {min(self._measured.intersection(wires))} has a mid-circuit measurement "
            f"(a {name} gate follows it), so the circuit has no pure state."
        )
