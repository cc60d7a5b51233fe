import numpy as np
import pytest
from qiskit import QuantumCircuit, generate_preset_pass_manager
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit.transpiler import PassManager
from scipy.optimize import least_squares, minimize

import qiskit_fsmetric as fsm

STARTS = 6


def starts(count):
    return np.random.default_rng(0).uniform(-1, 1, (STARTS, count))


def test_an_overparameterised_ansatz_shrinks_and_still_finds_the_ground_state():
    circuit = real_amplitudes(3, reps=6)
    result = fsm.prune(circuit, seed=0)
    assert result.rank == result.circuit.num_parameters == 7  # the sphere in 8 real dimensions
    assert len(result.removed) == 14
    assert result.removed_gates["ry"] == list(result.removed.values()).count(0) >= 12
    assert result.circuit.count_ops()["cx"] <= 4
    kept = dict.fromkeys(result.circuit.parameters, 0.4)
    whole = Statevector(circuit.assign_parameters(kept | result.removed))
    assert whole == Statevector(result.circuit.assign_parameters(kept))

    ising = -SparsePauliOp(["ZZI", "IZZ", "XII", "IXI", "IIX"])

    def energy(values):
        found = fsm.expectation(result.circuit, ising, values, gradient=True)
        return found.value, found.gradient

    lowest = min(minimize(energy, start, jac=True).fun for start in starts(7))
    assert lowest == pytest.approx(np.linalg.eigvalsh(ising.to_matrix())[0], abs=1e-6)


def test_a_reuploading_model_keeps_what_its_data_needs():
    x, w = Parameter("x"), ParameterVector("w", 16)
    circuit = QuantumCircuit(1)
    for layer in range(5):
        circuit.ry(w[3 * layer] * x + w[3 * layer + 1], 0)
        circuit.rz(w[3 * layer + 2], 0)
    circuit.ry(w[15], 0)
    data = np.linspace(-np.pi, np.pi, 64)
    result = fsm.prune(circuit, inputs=([x], data[:, None]), seed=0)
    assert len(result.removed) <= 1
    assert x in result.circuit.parameters

    def lowest_error(model):
        def residuals(weights):
            rows = np.column_stack([np.tile(weights, (64, 1)), data])
            return fsm.expectation(model, "Z", rows).value - 0.8 * np.sin(2 * data)

        fits = (least_squares(residuals, s, max_nfev=12) for s in starts(model.num_parameters - 1))
        return min(np.mean(fit.fun**2) for fit in fits)

    assert lowest_error(result.circuit) < 1e-3


def test_a_parameter_is_not_fixed_at_0_if_that_loses_a_direction():
    a, b = Parameter("a"), Parameter("b")
    circuit = QuantumCircuit(1)
    circuit.ry(a * b, 0)
    result = fsm.prune(circuit, seed=0)
    assert result.circuit.num_parameters == 1
    assert all(value != 0 for value in result.removed.values())


def test_nothing_goes_from_a_circuit_without_redundancy():
    circuit = real_amplitudes(3, reps=1)
    result = fsm.prune(circuit, distribution="small", seed=0)
    assert result.circuit == circuit
    assert "no parameter is redundant" in str(result)


def test_the_pass_declares_what_it_fixed():
    manager = generate_preset_pass_manager(1, basis_gates=["rz", "sx", "cz"])
    manager.pre_init = PassManager([fsm.PruneRedundant(seed=0)])
    output = fsm.instrument(manager, measures=()).run(real_amplitudes(2, reps=4))
    assert output.num_parameters == 3
    report = fsm.Report.from_circuit(output)
    report.assert_unchanged()
    assert "fixed 7 redundant parameters" in str(report)


def test_a_transpiled_circuit_is_pruned_in_place_under_a_narrow_distribution(fez):
    isa = generate_preset_pass_manager(1, fez, seed_transpiler=0).run(real_amplitudes(2, reps=3))
    result = fsm.prune(isa, distribution="small", seed=0)
    assert result.rank == result.circuit.num_parameters == 3
    assert result.circuit.layout == isa.layout
    kept = dict.fromkeys(result.circuit.parameters, 0.4)
    expected = fsm.expectation(isa, "XZ", kept | result.removed).value
    assert fsm.expectation(result.circuit, "XZ", kept).value == pytest.approx(expected, abs=1e-12)
