"""The parts of a report."""

from dataclasses import dataclass, field

from qiskit.circuit import QuantumCircuit

from .._ir import without_boxes
from ..measures import Conditioning, EntanglingCapability, Expressibility, GradientVariance
from .skips import Skip

LAST_STAGES = ("scheduling", "output")
"""The stages after which a run has nothing left to do."""


@dataclass(frozen=True)
class DeviceMap:
    """The device that a circuit was transpiled for. Only `analyze` knows its name.

    Attributes:
        name: The backend's name, or None.
        num_qubits: The device's width.
        couplers: The pairs of qubits that have a two-qubit gate.
    """

    name: str | None
    num_qubits: int
    couplers: tuple[tuple[int, int], ...] = field(repr=False)

    stored_fields = "name num_qubits couplers"


@dataclass(frozen=True)
class Start:
    """The geometry and the slope at the point where training starts.

    Attributes:
        conditioning: None if the metric is out of reach.
        gradient_norm: Of the observable, by the trainable parameters.
        observable_scale: √Σc² over the observable's Pauli strings other than the identity.
    """

    conditioning: Conditioning | None
    gradient_norm: float
    observable_scale: float = 1.0

    stored_fields = "conditioning gradient_norm observable_scale"

    @property
    def stationary(self) -> bool:
        """Whether the gradient is so small that it would take 10⁸ shots to see."""
        return self.gradient_norm <= 1e-4 * self.observable_scale


@dataclass(frozen=True)
class Sculpting:
    """A deliberate move of the starting point, in `stage`. None marks a figure out of reach.

    Attributes:
        stage: The name of the stage that moved it.
        before: The figures at the point where training would have started.
        after: The figures at the new start.
    """

    stage: str
    before: Start | None
    after: Start | None

    stored_fields = "stage before after"


@dataclass(frozen=True)
class Tailoring:
    """What a quick `tailor` made of the circuit.

    Attributes:
        two_qubit_gates: The native gates on two qubits.
        retained: The share of the gradient's mean square that survives the noise.
        seconds: The QPU time that resolves one whole gradient.
    """

    two_qubit_gates: int
    retained: float | None
    seconds: float | None

    stored_fields = "two_qubit_gates retained seconds"


@dataclass(frozen=True, eq=False)
class Stage:
    """The circuit as one transpiler stage left it.

    Attributes:
        name: The stage's name, "logical" for the input, or the name of a single pass.
        depth: The circuit's depth, without barriers and delays.
        two_qubit_gates: The number of two-qubit gates.
        active_qubits: The number of wires in use.
        num_parameters: The number of Parameters that the circuit still has.
        wires: The wire on which each logical qubit ends.
        used_couplers: The pairs of wires with a two-qubit gate.
        fidelity: Lowest overlap with the logical state over a few samples.
        changed: Whether a Parameter is lost, or the state differs, or for a circuit that ends in
            measurements, the counts. None if that is unknown.
        lost_parameters: The names of the logical circuit's Parameters that this one lacks.
        conditioning, expressibility, gradient_variance, entangling_capability: The results of
            those functions, without noise. None if not asked for, or `skipped`.
        noisy_gradient_variance, noisy_conditioning, noisy_expressibility: The same under the
            device's noise, for stages in its instruction set.
        start: Figures at the `initial_point`, or at the point that sculpture chose.
        skipped: Why a figure that was asked for is None.
        counts_only: The counts were kept by a change that only the measurements make invisible.
        misread_bits: The classical bits that read another qubit than before, or none.
        uncalibrated: The qubits and couplers with gates on them whose reported error is 1.
        start_seconds: The QPU time of a gradient at `start`, with the shots that resolve it.
        within: For the row of a single pass, the stage that it ran in.
    """

    name: str
    depth: int
    two_qubit_gates: int
    active_qubits: int
    num_parameters: int
    wires: tuple[int, ...] = field(repr=False)
    used_couplers: tuple[tuple[int, int], ...] = field(repr=False)
    fidelity: float | None = None
    changed: bool | None = None
    lost_parameters: tuple[str, ...] = ()
    conditioning: Conditioning | None = field(default=None, repr=False)
    expressibility: Expressibility | None = field(default=None, repr=False)
    gradient_variance: GradientVariance | None = field(default=None, repr=False)
    noisy_gradient_variance: GradientVariance | None = field(default=None, repr=False)
    noisy_conditioning: Conditioning | None = field(default=None, repr=False)
    noisy_expressibility: Expressibility | None = field(default=None, repr=False)
    entangling_capability: EntanglingCapability | None = field(default=None, repr=False)
    start: Start | None = field(default=None, repr=False)
    skipped: dict[str, Skip] = field(default_factory=dict)
    counts_only: bool = False
    misread_bits: tuple[int, ...] = ()
    uncalibrated: tuple[tuple[int, ...], ...] = ()
    within: str | None = None
    start_seconds: float | None = None

    stored_fields = (
        "name depth two_qubit_gates active_qubits num_parameters wires used_couplers fidelity "
        "changed lost_parameters conditioning expressibility gradient_variance start skipped "
        "noisy_gradient_variance noisy_conditioning noisy_expressibility entangling_capability "
        "counts_only misread_bits uncalibrated within start_seconds"
    )


@dataclass(frozen=True, eq=False, repr=False)
class Transcript:
    """What was recorded of one transpilation. `Report` describes the fields."""

    name: str
    num_qubits: int
    seed: int
    device: DeviceMap | None
    stages: dict[str, Stage]
    sculpting: Sculpting | None
    rewrites: tuple[str, ...]
    rewrite_steps: tuple[str, ...]
    input_states: str
    tailoring: Tailoring | None

    @property
    def first(self) -> Stage:
        """The stage that the others are compared with: "logical", unless a plugin ran alone."""
        return list(self.stages.values())[0]  # noqa: RUF015

    @property
    def final(self) -> Stage:
        """The last stage recorded."""
        return list(self.stages.values())[-1]

    @property
    def first_change(self) -> str | None:
        """The first stage, or with `every_pass` the first pass, that changed the circuit."""
        return next((name for name, stage in self.stages.items() if stage.changed), None)

    @property
    def observable(self) -> str | None:
        """The observable of the gradients, in words."""
        results = (
            stage.gradient_variance or stage.noisy_gradient_variance
            for stage in self.stages.values()
        )
        return next((result.observable for result in results if result), None)


def count_resources(name: str, circuit: QuantumCircuit, wires: tuple[int, ...]) -> Stage:
    """Return a stage that holds only the circuit's size. Barriers and delays do not count."""
    circuit = without_boxes(circuit)
    index = {qubit: wire for wire, qubit in enumerate(circuit.qubits)}
    depths = [0] * circuit.num_qubits
    pairs = []
    for instruction in circuit.data:
        if instruction.name == "delay" or instruction.is_directive():
            continue
        used = [index[qubit] for qubit in instruction.qubits]
        if len(used) == 1:
            depths[used[0]] += 1
            continue
        depth = 1 + max((depths[wire] for wire in used), default=0)
        for wire in used:
            depths[wire] = depth
        if len(used) == 2:
            pairs.append((min(used), max(used)))
    return Stage(
        name,
        depth=max(depths, default=0),
        two_qubit_gates=len(pairs),
        active_qubits=sum(depth > 0 for depth in depths),
        num_parameters=circuit.num_parameters,
        wires=wires,
        used_couplers=tuple(sorted(set(pairs))),
    )
