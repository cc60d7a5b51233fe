"""The state check on classical bits, random inputs, wide circuits and single passes."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Instruction, Parameter
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.quantum_info import Operator, Statevector
from qiskit.synthesis import synth_qft_full
from qiskit.transpiler import (
    AnalysisPass,
    PassManager,
    TransformationPass,
    generate_preset_pass_manager,
)
from qiskit.transpiler.passes import OptimizeSwapBeforeMeasure
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import lower
from qiskit_fsmetric._sim import Meter, compare
from qiskit_fsmetric._util.limits import work_limit

MANILA = FakeManilaV2()


class Edit(TransformationPass):
    def __init__(self, edit):
        super().__init__()
        self.edit = edit

    def run(self, dag):
        circuit = dag_to_circuit(dag)
        self.edit(circuit)
        return circuit_to_dag(circuit)


def checked(circuit, manager, **options):
    if not isinstance(manager, PassManager):
        manager = PassManager(Edit(manager))
    probed = fsm.instrument(manager, measures=(), seed=0, **options)
    return fsm.Report.from_circuit(probed.run(circuit))


def measured(circuit, qubits=None):
    """Without the barrier of measure_all, which would protect the last gates."""
    qubits = range(circuit.num_qubits) if qubits is None else qubits
    circuit = circuit.copy()
    circuit.add_register(ClassicalRegister(len(qubits)))
    circuit.measure(qubits, range(len(qubits)))
    return circuit


def reverse_bits(circuit):
    mirror = dict(zip(circuit.clbits, reversed(circuit.clbits), strict=True))
    circuit.data = [item.replace(clbits=[mirror[c] for c in item.clbits]) for item in circuit.data]


def drop_last(name):
    def edit(circuit):
        del circuit.data[max(k for k, item in enumerate(circuit.data) if item.name == name)]

    return edit


def ghz(width):
    circuit = QuantumCircuit(width)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    return circuit


@pytest.mark.parametrize("circuit", [fsm.ansatz.hea_ring(4, 1), ghz(4)])
@pytest.mark.parametrize("fault", [reverse_bits, drop_last("measure")])
@pytest.mark.parametrize("stage", ["init", "routing"])
def test_a_pass_that_moves_or_drops_a_measurement_is_named(circuit, fault, stage):
    manager = generate_preset_pass_manager(1, MANILA, seed_transpiler=0)
    setattr(manager, f"post_{stage}", PassManager(Edit(fault)))
    report = checked(measured(circuit), manager)
    assert report.stages[stage].misread_bits
    with pytest.raises(fsm.StateChangedError, match=f"The {stage} stage .* classical bit"):
        report.assert_unchanged()


def test_changes_that_measurements_hide_are_kept():
    circuit = QuantumCircuit(1)
    circuit.h(0)
    circuit.z(0)
    report = fsm.analyze(measured(circuit), MANILA, measures=())
    report.assert_unchanged()
    assert report.final.counts_only
    assert "kept the counts" in report.verdict
    assert checked(circuit, drop_last("z")).final.changed

    circuit = fsm.ansatz.hea_ring(3, 1)
    circuit.swap(0, 2)
    report = checked(measured(circuit), PassManager(OptimizeSwapBeforeMeasure()))
    assert (report.final.changed, report.final.counts_only) == (False, True)


def test_hidden_changes_are_kept_at_any_width(fez):
    circuit = efficient_su2(50, reps=4, entanglement="pairwise", skip_final_rotation_layer=True)
    circuit.ry(0.3, range(50))
    circuit.rz(0.7, range(50))
    circuit.cz(3, 4)
    report = fsm.analyze(measured(circuit), fez, measures=(), seed=0)
    assert (report.final.changed, report.final.counts_only) == (False, True)
    assert checked(measured(circuit), drop_last("cx")).final.changed


@pytest.mark.parametrize("seed", range(40))
def test_a_dropped_gate_is_a_change_exactly_if_it_shows(seed):
    rng = np.random.default_rng(seed)
    whole = random_circuit(4, 3, max_operands=2, seed=seed)
    short = whole.copy()
    del short.data[rng.integers(len(short))]
    qubits = rng.permutation(4)[: rng.integers(1, 5)].tolist()

    def found(build, **options):
        def edit(circuit):
            circuit.clear()
            circuit.compose(build(short), inplace=True)

        return checked(build(whole), edit, **options).final.changed

    p, q = (Statevector(circuit).probabilities(qubits) for circuit in (whole, short))
    assert found(lambda circuit: measured(circuit, qubits)) is (not np.allclose(p, q, atol=1e-7))
    assert found(QuantumCircuit.copy, input_states="random") is (not Operator(whole).equiv(short))


@pytest.mark.parametrize("width", [4, 12])
def test_random_input_states_catch_a_phase_dropped_from_a_qft(width):
    qft = synth_qft_full(width, approximation_degree=width - 4, do_swaps=False)
    checked(qft, drop_last("cp")).assert_unchanged()
    assert checked(qft, drop_last("cp"), input_states="random").first_change == "output"


@pytest.mark.parametrize("seed", range(16))
def test_qiskits_own_passes_raise_no_alarm(seed):
    circuit = random_circuit(4 + seed % 2, 4, max_operands=2, seed=seed)
    circuit.swap(0, 3)
    manager = generate_preset_pass_manager(seed // 4, MANILA, seed_transpiler=seed)
    for each in (circuit, measured(circuit, [2, 0, 3])):
        report = checked(each, manager, every_pass=True, input_states="random")
        report.assert_unchanged()
        assert report.circuit == manager.run(each)


def test_every_pass_names_the_pass_at_fault():
    class Idle(TransformationPass):
        def run(self, dag):
            return dag

    manager = generate_preset_pass_manager(2, MANILA, seed_transpiler=0)
    manager.optimization.append([Idle(), Edit(drop_last("cx")), Edit(drop_last("sx"))])
    report = checked(fsm.ansatz.hea_ring(4, 2), manager, every_pass=True)
    assert report.first_change == "Edit"
    assert "The pass Edit in the optimization stage changed the circuit" in report.verdict
    assert {"SabreLayout", "BasisTranslator", "Edit #2", "scheduling"} <= set(report.stages)
    assert "Idle" not in report.stages
    assert report.final.within is None


def test_every_pass_sees_an_analysis_pass_that_corrupts_the_layout():
    class Corrupt(AnalysisPass):
        def run(self, dag):
            layout = self.property_set["layout"]
            layout.swap(layout[ring.qubits[0]], layout[ring.qubits[1]])

    ring, seen = fsm.ansatz.hea_ring(4, 1), []
    manager = generate_preset_pass_manager(1, MANILA, seed_transpiler=0)
    manager.post_routing = PassManager(Corrupt())
    probed = fsm.instrument(manager, every_pass=True, measures=())
    output = probed.run(ring, callback=lambda pass_, **_: seen.append(pass_.name()))
    assert fsm.Report.from_circuit(output).first_change == "Corrupt"
    assert "Corrupt" in seen


def partly_bound(seed):
    rng = np.random.default_rng(seed)
    entanglement = ["reverse_linear", "circular", "pairwise", "sca"][seed % 4]
    circuit, share = efficient_su2(60, reps=6, entanglement=entanglement), rng.uniform(0.5, 1.1)
    bound = {p: rng.uniform(0, 2 * np.pi) for p in circuit.parameters if rng.random() < share}
    return circuit.assign_parameters(bound)


@pytest.mark.parametrize("seed", range(4))
def test_wide_partly_bound_circuits_are_known_to_be_kept(seed, fez):
    fsm.analyze(partly_bound(seed), fez, measures=(), seed=seed).assert_unchanged()


@pytest.mark.parametrize("limit", [1e6, 1e9, 4e9])
def test_the_check_keeps_to_its_work_limit(limit):
    whole = partly_bound(1)
    short = whole.copy()
    del short.data[next(k for k, item in enumerate(short.data) if k > 600 and item.name == "cx")]
    rows, meter = np.ones((3, whole.num_parameters)), Meter()
    with work_limit(limit):
        assert compare(lower(whole), lower(short), rows, meter=meter).changed is not False
    assert 0 < meter.spent <= limit


def test_boxes_and_newer_measurements_count_as_without_them():
    plain = QuantumCircuit(2, 2)
    boxed = plain.copy()
    angle = Parameter("a")
    for circuit, measure in ((plain, "measure"), (boxed, "measure_2")):
        inner = QuantumCircuit(2, 2)
        inner.ry(angle, 0)
        inner.cx([0, 1, 0], [1, 0, 1])
        inner.append(Instruction(measure, 1, 1, []), [0], [1])
        if circuit is plain:
            circuit.compose(inner, inplace=True)
        else:
            circuit.box(inner, [0, 1], [0, 1])
        circuit.append(Instruction(measure, 1, 1, []), [1], [0])
    first, second = (checked(circuit, PassManager()).final for circuit in (plain, boxed))
    assert (second.changed, second.depth, second.two_qubit_gates) == (False, first.depth, 3)
    assert checked(boxed, reverse_bits).final.misread_bits == (0, 1)


def test_a_change_inside_a_box_is_seen():
    def boxed(angle):
        circuit = QuantumCircuit(1)
        with circuit.box():
            circuit.ry(angle, 0)
        return circuit

    def edit(circuit):
        circuit.data = boxed(0.2).data

    assert checked(boxed(0.1), edit, every_pass=True).first_change == "Edit"
