import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2, zz_feature_map
from qiskit.quantum_info import Statevector, state_fidelity

import qiskit_fsmetric as fsm
from tests.transpiler.test_tailor import GRID, library_circuit, somewhere, uccsd


def both(circuit, backend=GRID, level=2, **options):
    options |= {"optimization_level": level, "seed_transpiler": 1}
    plain = transpile(circuit, backend, **options)
    return plain, transpile(circuit, backend, init_method="trainable", **options)


def assert_same_state(circuit, isa):
    wires = isa.layout.final_index_layout() if isa.layout else range(circuit.num_qubits)
    expected = QuantumCircuit(isa.num_qubits).compose(circuit, wires)
    states = (Statevector(c.assign_parameters(somewhere(circuit))) for c in (expected, isa))
    assert state_fidelity(*states) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_the_state_is_kept_over_the_gate_library(seed):
    circuit, _ = library_circuit(seed)
    assert_same_state(circuit, both(circuit, level=seed // 2 % 4)[1])


@pytest.mark.parametrize("backend", [GRID, None], ids=["on a device", "without one"])
def test_uccsd_takes_under_half_the_gates(backend):
    circuit, _ = uccsd("H2")
    options = {} if backend else {"basis_gates": ["rz", "sx", "cz"]}
    plain, ours = both(circuit, backend, **options)
    assert ours.count_ops()["cz"] < plain.count_ops()["cz"] / 2
    assert_same_state(circuit, ours)


def test_it_combines_with_the_other_plugins_and_the_report_says_what_it_did():
    circuit = efficient_su2(5, entanglement="full", reps=2)
    circuit.measure_all()
    options = {**fsm.ALL_STAGES, "init_method": "trainable", "layout_method": "trainable"}
    with fsm.settings(measures=()):
        isa = transpile(circuit, GRID, seed_transpiler=1, **options)
    assert isa.count_ops()["cz"] == 8
    assert isa.count_ops()["measure"] == 5
    report = fsm.Report.from_circuit(isa)
    report.assert_unchanged()
    assert "resynthesised the rotations" in str(report)


def test_a_parameter_that_loses_its_gate_can_still_be_bound():
    circuit = QuantumCircuit(5)
    circuit.rz(Parameter("a"), 0)
    circuit.compose(efficient_su2(5, entanglement="full", reps=1), inplace=True)
    plain, ours = both(circuit)
    assert ours.count_ops()["cz"] < plain.count_ops()["cz"]
    assert ours.parameters == circuit.parameters


def test_other_input_states_are_respected():
    circuit = zz_feature_map(3, reps=1)
    _, ours = both(circuit, None, basis_gates=["rz", "sx", "cz"], qubits_initially_zero=False)
    prepared = QuantumCircuit(3)
    prepared.ry(0.7, range(3))
    assert_same_state(prepared.compose(circuit), prepared.compose(ours))


def test_barriers_inside_a_circuit_are_respected():
    circuit = efficient_su2(4, entanglement="full", reps=1, insert_barriers=True)
    with pytest.warns(UserWarning, match="gates follow a barrier"):
        plain, ours = both(circuit)
    assert ours == plain
