"""Two circuits that take data, and the six families of arXiv:2605.25552."""

from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.library import efficient_su2, n_local, real_amplitudes

from .._util.checks import check_count
from ..errors import LimitError
from .data_ansatz import Ansatz

MAX_GATES = 2_000_000


def sculpture(num_qubits: int = 8, layers: int = 3, *, num_inputs: int | None = None) -> Ansatz:
    """Return the Sculpture paper's circuit, its inputs `x` and its weights `θ`.

    Input i enters as RX(x), RZ(0.01·x) on qubit i mod n, by default one for each qubit.
    Each layer is RX, RY, RZ on every qubit and a ring of CX.

    Args:
        num_qubits: The circuit's width.
        layers: The number of trainable layers, each with three weights for each qubit.
        num_inputs: The number of features.

    Returns:
        The tuple `(circuit, inputs, weights)`.

    Raises:
        InputError: If a size is not a positive whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> circuit, inputs, weights = fsm.ansatz.sculpture(8, layers=3)
        >>> len(inputs), len(weights)
        (8, 72)
    """
    _check_size(num_qubits, check_count("layers", layers))
    count = num_qubits if num_inputs is None else check_count("num_inputs", num_inputs)
    inputs = ParameterVector("x", count)
    weights = ParameterVector("θ", 3 * num_qubits * layers)
    circuit = QuantumCircuit(num_qubits, name="sculpture")
    for index, x in enumerate(inputs):
        circuit.rx(x, index % num_qubits)
        circuit.rz(0.01 * x, index % num_qubits)
    angles = iter(weights)
    for _ in range(layers):
        for qubit in range(num_qubits):
            circuit.rx(next(angles), qubit)
            circuit.ry(next(angles), qubit)
            circuit.rz(next(angles), qubit)
        _add_ring(circuit)
    return Ansatz(circuit, inputs, weights)


def reuploading(num_qubits: int, layers: int, *, num_inputs: int | None = None) -> Ansatz:
    """Return a circuit that takes its data in every layer, its inputs `x` and its weights `θ`.

    After *Data re-uploading for a universal quantum classifier* (arXiv:1907.02085). In each layer
    every qubit gets RY((1 + a)·x + b) and RX(c), and a line of CZ joins the layers. The outputs
    are Fourier series in the data: each layer adds frequencies, and the weights a tune them.

    Args:
        num_qubits: The circuit's width.
        layers: How often the data enters.
        num_inputs: By default one for each qubit. Input i enters on qubit i mod n, and inputs
            that are fewer than the qubits repeat.

    Returns:
        The tuple `(circuit, inputs, weights)`.

    Raises:
        InputError: If a size is not a positive whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> circuit, inputs, weights = reuploading(2, 3)
        >>> len(inputs), len(weights)
        (2, 18)
    """
    _check_size(num_qubits, check_count("layers", layers))
    count = num_qubits if num_inputs is None else check_count("num_inputs", num_inputs)
    uploads = max(count, num_qubits)
    _check_size(uploads, layers)
    inputs = ParameterVector("x", count)
    weights = ParameterVector("θ", 3 * uploads * layers)
    circuit = QuantumCircuit(num_qubits, name="reuploading")
    angles = iter(weights)
    for layer in range(layers):
        for qubit in range(num_qubits - 1 if layer else 0):
            circuit.cz(qubit, qubit + 1)
        for index in range(uploads):
            angle = (1 + next(angles)) * inputs[index % count] + next(angles)
            circuit.ry(angle, index % num_qubits)
            circuit.rx(next(angles), index % num_qubits)
    return Ansatz(circuit, inputs, weights)


def hea_ring(num_qubits: int, reps: int) -> QuantumCircuit:
    """Each rep: RY and RZ on every qubit, then CX(i, i+1 mod n) for ascending i.

    Args:
        num_qubits: The circuit's width.
        reps: The number of repetitions.

    Returns:
        The circuit, with one Parameter for each rotation.

    Raises:
        InputError: If a size is too small or no whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.hea_ring(4, reps=2).num_parameters
        16
    """
    _check_size(num_qubits, reps)
    circuit = QuantumCircuit(num_qubits, name="hea_ring")
    angles = iter(ParameterVector("θ", 2 * num_qubits * reps))
    for _ in range(reps):
        for qubit in range(num_qubits):
            circuit.ry(next(angles), qubit)
            circuit.rz(next(angles), qubit)
        _add_ring(circuit)
    return circuit


def mps_brick(num_qubits: int, reps: int) -> QuantumCircuit:
    """Each rep: RY on both qubits and CX, on pairs (0,1), (2,3), … and then (1,2), (3,4), ….

    Args:
        num_qubits: The circuit's width, at least 2.
        reps: The number of repetitions.

    Returns:
        The circuit, with one Parameter for each rotation.

    Raises:
        InputError: If a size is too small or no whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.mps_brick(4, reps=2).num_parameters
        12
    """
    _check_size(num_qubits, reps, min_qubits=2)
    pairs = [(a, a + 1) for first in (0, 1) for a in range(first, num_qubits - 1, 2)]
    return _two_qubit_blocks("mps_brick", num_qubits, pairs * reps)


def ttn(num_qubits: int, reps: int) -> QuantumCircuit:
    """Each rep: RY on both qubits and CX, along a binary tree whose root is qubit 0.

    Args:
        num_qubits: The circuit's width, at least 2.
        reps: The number of repetitions.

    Returns:
        The circuit, with one Parameter for each rotation.

    Raises:
        InputError: If a size is too small or no whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.ttn(4, reps=2).num_parameters
        12
    """
    _check_size(num_qubits, reps, min_qubits=2)
    strides = [1 << level for level in range(int(num_qubits - 1).bit_length())]
    pairs = [(a + s, a) for s in strides for a in range(0, num_qubits - s, 2 * s)]
    return _two_qubit_blocks("ttn", num_qubits, pairs * reps)


def two_local_ryrz(num_qubits: int, reps: int) -> QuantumCircuit:
    """Qiskit's `n_local` with RY, RZ and a line of CX.

    Args:
        num_qubits: The circuit's width, at least 2.
        reps: The number of repetitions.

    Returns:
        The circuit, with one Parameter for each rotation.

    Raises:
        InputError: If a size is too small or no whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.two_local_ryrz(4, reps=2).num_parameters
        24
    """
    _check_size(num_qubits, reps, min_qubits=2)
    return n_local(num_qubits, ["ry", "rz"], "cx", "linear", reps=reps, name="two_local_ryrz")


def efficient_su2_full(num_qubits: int, reps: int) -> QuantumCircuit:
    """Qiskit's `efficient_su2` with CX between all pairs.

    Args:
        num_qubits: The circuit's width.
        reps: The number of repetitions.

    Returns:
        The circuit, with one Parameter for each rotation.

    Raises:
        InputError: If a size is too small or no whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.efficient_su2_full(4, reps=2).num_parameters
        24
    """
    _check_size(num_qubits, reps, all_pairs=True)
    return efficient_su2(num_qubits, entanglement="full", reps=reps, name="efficient_su2_full")


def real_amplitudes_linear(num_qubits: int, reps: int) -> QuantumCircuit:
    """Qiskit's `real_amplitudes` with a line of CX.

    Args:
        num_qubits: The circuit's width.
        reps: The number of repetitions.

    Returns:
        The circuit, with one Parameter for each rotation.

    Raises:
        InputError: If a size is too small or no whole number.
        LimitError: If the circuit would have more than 2 million gates.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.real_amplitudes_linear(4, reps=2).num_parameters
        12
    """
    _check_size(num_qubits, reps)
    return real_amplitudes(num_qubits, "linear", reps=reps, name="real_amplitudes_linear")


def _check_size(num_qubits: int, reps: int, min_qubits: int = 1, all_pairs: bool = False) -> None:
    width = check_count("num_qubits", num_qubits, min_qubits)
    gates = check_count("reps", reps) * width * (3 + (width // 2 if all_pairs else 0))
    if gates > MAX_GATES:
        raise LimitError(
            f"The circuit would have about {gates:,} gates; the limit is {MAX_GATES:,}."
        )


def _add_ring(circuit: QuantumCircuit) -> None:
    width = circuit.num_qubits
    if width > 1:
        for qubit in range(width):
            circuit.cx(qubit, (qubit + 1) % width)


def _two_qubit_blocks(name: str, num_qubits: int, pairs: list[tuple[int, int]]) -> QuantumCircuit:
    circuit = QuantumCircuit(num_qubits, name=name)
    angles = iter(ParameterVector("θ", 2 * len(pairs)))
    for control, target in pairs:
        for qubit in sorted((control, target)):
            circuit.ry(next(angles), qubit)
        circuit.cx(control, target)
    return circuit
