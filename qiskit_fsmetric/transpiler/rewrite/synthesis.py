"""Circuits for a network, each with the observables that absorb its last Clifford."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.synthesis import synth_pauli_network_mcts, synth_pauli_network_rustiq

from ..._ir import (
    Lowering,
    Pauli,
    PauliSum,
    Program,
    X,
    Y,
    Z,
    anticommute,
    lower,
    multiply,
    set_bits,
)
from .beam import FREE_GATE, ROTATION
from .coupler_search import Synthesis
from .form import Form
from .network import Network, as_operator, hermitian_sign

_LETTERS = "IXZY"
_AXES = {1: X, 2: Z, 3: Y}
# The gates that turn each letter into Z, and back.
_TO_Z = {"X": ("h", "h"), "Y": ("sx", "sxdg")}
# Each synthesiser, with the largest rotations × qubits² that it does in a fraction of a second.
_SYNTHESISERS: dict[str, tuple[Callable[..., QuantumCircuit], float]] = {
    "Rustiq, for few gates": (partial(synth_pauli_network_rustiq, optimize_count=True), 4e5),
    "Rustiq, for few layers": (partial(synth_pauli_network_rustiq, optimize_count=False), 4e5),
    "Qiskit's tree search": (partial(synth_pauli_network_mcts, max_parallel_simulations=1), 2e4),
}


def by_qiskit(network: Network, effort: float) -> Iterator[Form]:
    """Yield what Qiskit's synthesisers, which know no device, make of the network."""
    size = len(network.paulis) * network.num_qubits**2
    # They may treat a constant angle as they like, so each rotation gets a Parameter for now.
    own = ParameterVector("angle", len(network.paulis))
    rotations = [(*_sparse(pauli), own[k]) for k, pauli in enumerate(network.paulis)]
    angles = [
        network.angle(k) if hermitian_sign(pauli) > 0 else -network.angle(k)
        for k, pauli in enumerate(network.paulis)
    ]
    for name, (synthesise, largest) in _SYNTHESISERS.items():
        if 0 < size <= effort * largest:
            circuit = synthesise(network.num_qubits, rotations, upto_clifford=True)
            program = lower(circuit)
            circuit = circuit.assign_parameters(dict(zip(own, angles, strict=True)), strict=False)
            yield _form(network, circuit, program, f"resynthesised the rotations with {name}")


def from_search(network: Network, synthesis: Synthesis) -> Form:
    """Write out a result of the search on the device's couplers."""
    circuit = QuantumCircuit(network.num_qubits)
    # The frame also takes the gates that do nothing, since the observables pass through them.
    lowering = Lowering(QuantumCircuit(network.num_qubits), None)
    for kind, qubit, letter, other, other_letter in synthesis.events.tolist():
        if kind == ROTATION:
            image = lowering.frame.image(qubit, _AXES[letter])
            # What the two differ by is ±1 times Z on qubits that are in |0⟩.
            is_reversed = multiply(image, network.paulis[other])[2]
            angle = -network.angle(other) if is_reversed else network.angle(other)
            getattr(circuit, f"r{_LETTERS[letter].lower()}")(angle, qubit)
            continue
        gates = [(f"c{_LETTERS[other_letter].lower()}", (qubit, other))]
        if change := _TO_Z.get(_LETTERS[letter]):
            gates = [(change[0], (qubit,)), *gates, (change[1], (qubit,))]
        for name, wires in gates:
            lowering.apply(name, wires, ())
            if kind != FREE_GATE:
                getattr(circuit, name)(*wires)
    step = "resynthesised the rotations on the device's couplers"
    return _form(network, circuit, lowering.finish(), step, synthesis.wires)


def _form(
    network: Network,
    circuit: QuantumCircuit,
    program: Program,
    step: str,
    wires: np.ndarray | None = None,
) -> Form:
    observables = [
        as_operator(_pushed_forward(program, terms), network.num_qubits)
        for terms in network.observables
    ]
    return Form(circuit, observables, (*network.steps, step), wires)


def _pushed_forward(program: Program, terms: PauliSum) -> PauliSum:
    """Return C·O·C† for the program's last Clifford C."""

    def flips(pauli: Pauli, images: Sequence[Pauli]) -> int:
        return sum(anticommute(pauli, image) << wire for wire, image in enumerate(images))

    result = []
    for pauli, coefficient in terms:
        x, z = flips(pauli, program.z_images), flips(pauli, program.x_images)
        result.append(((x, z, (pauli[2] - program.image((x, z, 0))[2]) & 3), coefficient))
    return result


def _sparse(pauli: Pauli) -> tuple[str, list[int]]:
    x, z, _ = pauli
    qubits = list(set_bits(x | z))
    return "".join(_LETTERS[(x >> q & 1) + 2 * (z >> q & 1)] for q in qubits), qubits
