"""Pauli propagation against monoprop and pauli-prop, each on one core.

A peer runs at a fixed cut-off. We then take the loosest tolerance at which our value is at least as
close to the converged one, and our time includes the search for a cut-off and the error estimate.
"""

import os

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import RXGate, RYGate, RZZGate
from qiskit.quantum_info import pauli_basis
from qiskit.transpiler import InstructionProperties, Target
from qiskit_aer.noise import PauliLindbladError

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._sim import CheapestExpectations
from qiskit_fsmetric._util.threads import thread_limit

from ..wide_models import grid_ising, heavy_hexagon, kicked_ising, max_cut, tilted_ising
from .harness import Contender, race

BATCH = 64
GATE_ERROR = 0.005
ISING_OPTIMUM = [-0.1325, -1.169, -0.204, -0.744, -0.1885, -0.423]
QAOA_OPTIMUM = [0.422, 0.609, 0.798, 0.459, 0.937, 0.235]


def ours(circuit, observable, point, tolerance, **options):
    return fsm.expectation(
        circuit, observable, point, method="propagation", tolerance=tolerance, **options
    ).value


def matching_tolerance(circuit, observable, point, theirs, converged, **options):
    """The tolerance, and a note of both errors."""
    truth = ours(circuit, observable, point, converged, **options)
    tolerance = 16 * abs(theirs - truth)
    while (error := abs(ours(circuit, observable, point, tolerance, **options) - truth)) > abs(
        theirs - truth
    ):
        tolerance /= 2
    return tolerance, f"errors {error:.1e} and {abs(theirs - truth):.1e}"


def against_monoprop(name, circuit, observable, point, cutoff, converged):
    os.environ["monoprop_NUM_THREADS"] = "1"  # noqa: SIM112
    from monoprop import PauliPropagator
    from monoprop.qiskit_conversion import from_qiskit_circuit, from_qiskit_operator

    gates = from_qiskit_circuit(circuit.assign_parameters(point), [])
    operator, angles = from_qiskit_operator(observable), list(gates.parameters)

    def their_graph():
        propagator = PauliPropagator(operator, [], cutoff=circuit.num_qubits, lower_atol=cutoff)
        propagator.build_graph(gates)
        # Paring leaves out what does not reach the state, and makes the replay much faster.
        return propagator.expectation_value_and_gradient_functional(pare_threshold=1e-10)

    theirs = their_graph()
    tolerance, errors = matching_tolerance(
        circuit, observable, point, theirs(angles)[0], converged, gradient=True
    )
    yield race(
        "expectation",
        f"{name}: first value and gradient; {errors}",
        lambda: ours(circuit, observable, point, tolerance, gradient=True),
        {"monoprop": lambda: their_graph()(angles)[0]},
        target=1,
        tolerance=None,
    )
    kept = CheapestExpectations(lower(circuit), [observable], None, tolerance, "propagation")
    batch = point + np.random.default_rng(0).uniform(-0.01, 0.01, (BATCH, len(point)))
    for work, rows, target in (("one more point", np.array([point]), 2), ("a batch", batch, 8)):
        yield race(
            "training",
            f"{name}: {work}",
            Contender(lambda rows=rows: kept.values_and_gradients(rows), len(rows)),
            {"monoprop": lambda: theirs(angles)},
            target=target,
            tolerance=None,
        )


def noisy_device(width, edges):
    """A device whose only noise is depolarising after RZZ, which pauli-prop can express."""
    target, angle = Target(num_qubits=width), Parameter("angle")
    for gate in (RXGate, RYGate):
        target.add_instruction(gate(angle), {(qubit,): None for qubit in range(width)})
    target.add_instruction(
        RZZGate(angle), {edge: InstructionProperties(error=GATE_ERROR) for edge in edges}
    )
    return target


def against_pauli_prop(name, circuit, observable, point, edges, cutoff, converged):
    from pauli_prop import propagate_through_circuit

    # Each two-qubit string anticommutes with 8 of the 15 generators.
    error = PauliLindbladError(pauli_basis(2)[1:], [-np.log(1 - GATE_ERROR * 4 / 3) / 16] * 15)
    noisy = QuantumCircuit(circuit.num_qubits)
    for instruction in circuit.assign_parameters(point).data:
        noisy.append(instruction)
        if instruction.name == "rzz":
            noisy.append(error, instruction.qubits)

    def theirs():
        evolved, _ = propagate_through_circuit(observable, noisy, 10**6, cutoff, "h")
        return evolved.coeffs[~evolved.paulis.x.any(axis=1)].sum().real

    device = noisy_device(circuit.num_qubits, edges)
    tolerance, errors = matching_tolerance(
        circuit, observable, point, theirs(), converged, noise=device
    )
    yield race(
        "expectation",
        f"{name}, with noise; {errors}",
        lambda: ours(circuit, observable, point, tolerance, noise=device),
        {"pauli-prop": theirs},
        target=20,
        tolerance=None,
    )


def rows():
    kick = [np.pi / 4]
    with thread_limit(1):
        yield from against_monoprop("12 × 12 Ising", *grid_ising(), ISING_OPTIMUM, 1e-4, 5e-3)
        yield from against_monoprop("kicked Ising, 5 steps", *kicked_ising(5), kick, 1e-5, 0)
        yield from against_monoprop("QAOA, 100 nodes, p = 3", *max_cut(), QAOA_OPTIMUM, 1e-5, 1e-4)
        yield from against_monoprop(
            "10 × 10 Trotter, 8 steps", *tilted_ising(8), [0.05], 1e-5, 2e-4
        )
        yield from against_pauli_prop(
            "kicked Ising, 5 steps", *kicked_ising(5), kick, heavy_hexagon(), 3e-5, 0
        )
