"""What a probe hands to the recorder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from qiskit.circuit import Clbit, QuantumCircuit
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PropertySet
from qiskit.transpiler import Target

from .._compat import preset_backend
from .._ir import is_measurement, leaves, without_boxes
from .._noise import NoiseSource, noise_source
from .wires import wire_ends


def _simulator_noise() -> NoiseSource | None:
    backend = preset_backend()
    has_model = backend is not None and getattr(backend.options, "noise_model", None) is not None
    return noise_source(backend) if has_model else None


@dataclass(frozen=True, eq=False)
class Origin:
    """What a DAG does not know about the run that it is part of.

    `noise` is the backend's, which for a simulator can differ from its Target's.
    """

    target: Target | None
    device_name: str | None = None
    noise: NoiseSource | None = field(default_factory=_simulator_noise)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A circuit between two passes.

    `starts` and `wires` say where the input circuit's `num_inputs` qubits start and end, and then
    the ancillas.
    """

    circuit: QuantumCircuit
    starts: tuple[int, ...]
    wires: tuple[int, ...]
    num_inputs: int
    laid_out: bool

    @classmethod
    def of(cls, dag: DAGCircuit, properties: PropertySet) -> Snapshot:
        starts, wires = wire_ends(dag, properties)
        laid_out = properties["layout"] is not None
        # Qiskit does not look inside boxes when it compares instructions.
        circuit = without_boxes(dag_to_circuit(dag))
        return cls(circuit, starts, wires, properties["num_input_qubits"], laid_out)

    def repeats(self, other: Snapshot) -> bool:
        """Whether the same instructions act on the input's qubits, in the same places."""
        count = self.num_inputs
        return (
            self.starts[:count] == other.starts[:count]
            and self.wires[:count] == other.wires[:count]
            and self.laid_out == other.laid_out
            and self.circuit.num_parameters == other.circuit.num_parameters
            and self.circuit.clbits == other.circuit.clbits
            and self.circuit.data == other.circuit.data
        )

    @cached_property
    def readouts(self) -> dict[int, int]:
        """For each classical bit that is written, the wire on which the measured qubit ends."""
        bits = _measured_bits(self.circuit, range(self.circuit.num_clbits))
        read: dict[int, int] = {}
        for name, wires, _ in leaves(self.circuit) if self.circuit.num_clbits else ():
            if name == "measure":
                read[next(bits)] = wires[0]
            elif name == "swap" and read:
                across = dict(zip(wires, reversed(wires), strict=True))
                read = {bit: across.get(wire, wire) for bit, wire in read.items()}
        return read


def _measured_bits(circuit: QuantumCircuit, bits: Sequence[int]) -> Iterator[int]:
    """Yield the bit of each measurement, in the order of `leaves`."""
    index: dict[Clbit, int] = dict(zip(circuit.clbits, bits, strict=True))
    for item in without_boxes(circuit).data:
        if not item.clbits:
            continue
        written = [index[clbit] for clbit in item.clbits]
        if is_measurement(item.name):
            yield written[0]
        elif definition := getattr(item.operation, "definition", None):
            yield from _measured_bits(definition, written)
