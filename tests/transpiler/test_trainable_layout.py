import math

import dill
import numpy as np
import pytest
from qiskit import QuantumCircuit, generate_preset_pass_manager, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import qaoa_ansatz
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit.transpiler import CouplingMap, InstructionProperties, QubitProperties
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeSherbrooke

import qiskit_fsmetric as fsm

FEZ, SHERBROOKE = FakeFez(), FakeSherbrooke()


def both(circuit, backend, level=3, seed=1, **options):
    options |= {"optimization_level": level, "seed_transpiler": seed}
    plain = transpile(circuit, backend, **options)
    return plain, transpile(circuit, backend, layout_method="trainable", **options)


def loss(circuit, backend, observable=None):
    result = fsm.gradient_variance(circuit, observable, noise=backend, samples=8192, seed=77)
    return -math.log(result.retained)


def line(gate_errors, readout_errors):
    """A line of qubits with no noise but the one given."""
    width = len(readout_errors)
    coupling = CouplingMap.from_line(width)
    target = GenericBackendV2(width, ["rz", "sx", "x", "cz"], coupling_map=coupling, seed=0).target
    target.qubit_properties = [QubitProperties() for _ in range(width)]
    for name in ("sx", "x", "measure", "cz"):
        errors = {"cz": gate_errors, "measure": readout_errors}.get(name, [0.0] * width)
        for wires in target[name]:
            properties = InstructionProperties(1e-8, errors[min(wires)])
            target.update_instruction_properties(name, wires, properties)
    return target


def tangled(width, seed):
    """Random two-qubit gates, with swaps that init elides and barriers on some qubits."""
    rng = np.random.default_rng(seed)
    circuit = QuantumCircuit(width, global_phase=0.3)
    for angle in ParameterVector("a", 14):
        a, b, c = map(int, rng.permutation(width)[:3])
        circuit.ry(angle, a)
        circuit.sx(b)
        gate, *arguments = [
            ("cx",),
            ("cx",),
            ("swap",),
            ("rzz", angle),
            ("ccx", c),
            ("barrier", c),
        ][rng.integers(6)]
        getattr(circuit, gate)(*arguments, a, b)
    return circuit


@pytest.mark.parametrize("seed", range(8))
def test_the_state_is_kept_on_a_small_device(seed):
    backend = GenericBackendV2(7, coupling_map=CouplingMap.from_ring(7), seed=seed)
    circuit = tangled(5, seed)
    with fsm.settings(observable=SparsePauliOp(["ZIIIZ", "IIXII"])):
        _, ours = both(circuit, backend, level=seed % 4, seed=seed)
    values = dict(zip(circuit.parameters, np.linspace(0.3, 5, 14), strict=True))
    expected = QuantumCircuit(7).compose(circuit, ours.layout.final_index_layout())
    states = [Statevector(c.assign_parameters(values)).data for c in (expected, ours)]
    np.testing.assert_allclose(*states, atol=1e-7)
    assert fsm.gradient_variance(ours, noise=backend, samples=16).method  # in the instruction set


@pytest.mark.parametrize("qubit", [0, 1])
def test_the_observed_qubit_gets_the_best_readout(qubit):
    target = line([0.001] * 5, [0.05, 0.04, 0.2, 0.001, 0.2, 0.06])
    circuit = fsm.ansatz.family("real_amplitudes_linear", 2, 1)
    circuit.measure_all()
    with fsm.settings(observable=SparsePauliOp.from_sparse_list([("Z", [qubit], 1)], 2)):
        plain, ours = both(circuit, None, target=target)
    assert set(plain.layout.final_index_layout()) == {0, 1}
    assert ours.layout.final_index_layout()[qubit] == 3
    measured = {
        ours.find_bit(i.clbits[0]).index: i.qubits[0] for i in ours.get_instructions("measure")
    }
    assert measured[qubit] == ours.qubits[3]


@pytest.mark.parametrize("backend", [FEZ, SHERBROOKE], ids=["cz", "ecr"])
def test_a_ring_loses_less_and_the_choice_is_repeatable(backend):
    circuit = fsm.ansatz.family("hea_ring", 7, 2)
    plain, ours = both(circuit, backend)
    assert loss(ours, backend) < 0.8 * loss(plain, backend)
    assert ours == both(circuit, backend)[1]


def test_dead_couplers_are_avoided_even_at_level_0():
    target = line([1.0, 0.01, 0.01, 0.01], [0.01] * 5)
    plain, ours = both(fsm.ansatz.family("hea_ring", 3, 2), None, level=0, target=target)
    assert fsm.gradient_variance(plain, noise=target, samples=16).dead
    assert not fsm.gradient_variance(ours, noise=target, samples=16).dead


@pytest.mark.parametrize("level", range(4))
def test_without_a_signal_or_error_data_it_gives_the_default(level):
    cut = SparsePauliOp(["ZZII", "IZZI", "IIZZ", "ZIIZ", "ZIZI"])
    cases = [
        (qaoa_ansatz(cut, reps=1), FEZ),  # Z on one qubit is 0 by symmetry
        (fsm.ansatz.family("hea_ring", 5, 1).assign_parameters(range(10)), SHERBROOKE),
        (
            fsm.ansatz.family("hea_ring", 5, 2),
            GenericBackendV2(8, coupling_map=CouplingMap.from_line(8), noise_info=False),
        ),
    ]
    for circuit, backend in cases:
        with fsm.settings(observable="Z".rjust(circuit.num_qubits, "I")):
            plain, ours = both(circuit, backend, level)
        assert ours == plain
        assert ours.layout.final_index_layout() == plain.layout.final_index_layout()


def test_the_users_layout_and_router_are_respected():
    circuit = fsm.ansatz.family("hea_ring", 3, 1)
    plain, ours = both(circuit, FEZ, initial_layout=[5, 6, 8])
    assert ours == plain
    chain = fsm.ansatz.family("mps_brick", 4, 2)
    plain, ours = both(chain, FEZ, routing_method="none")
    assert ours.count_ops()["cz"] == 6
    assert loss(ours, FEZ) < loss(plain, FEZ)


def test_settings_may_name_parameters_that_init_removes():
    a, b = Parameter("a"), Parameter("b")
    circuit = QuantumCircuit(2, 2)
    circuit.ry(a, 0)
    circuit.cx(0, 1)
    circuit.rz(b, 1)
    circuit.measure([0, 1], [0, 1])
    with fsm.settings(wrt=[a, b], distribution={b: (0, 1)}):
        plain, ours = both(circuit, FEZ)
    assert list(ours.parameters) == [a]
    assert loss(ours, FEZ) <= loss(plain, FEZ) * 1.02


def test_a_circuit_that_cannot_be_measured_keeps_qiskits_layout_and_says_so():
    circuit = QuantumCircuit(2, 1)
    circuit.ry(Parameter("a"), 0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.cx(0, 1)
    with pytest.warns(UserWarning, match="Keeping Qiskit's layout"):
        plain, ours = both(circuit, FEZ)
    assert ours == plain


def test_it_records_its_stage_and_survives_pickling():
    circuit = fsm.ansatz.family("hea_ring", 5, 1)
    options = {**fsm.ALL_STAGES, "layout_method": "trainable", "seed_transpiler": 1}
    with fsm.settings(measures=()):
        manager = generate_preset_pass_manager(3, FEZ, **options)
    output = dill.loads(dill.dumps(manager)).run(circuit)  # as Qiskit sends it to other processes
    report = fsm.Report.from_circuit(output)
    report.assert_unchanged()
    assert report.stages["layout"].wires == report.final.wires
    assert output == both(circuit, FEZ)[1]


def max_cut(nodes, steps):
    """The cost of a ring on which each node is also joined to those `steps` ahead."""
    edges = {tuple(sorted((q, (q + s) % nodes))) for q in range(nodes) for s in (1, *steps)}
    return SparsePauliOp.from_sparse_list([("ZZ", edge, 1) for edge in sorted(edges)], nodes)


def uncalibrated_gates(circuit):
    pairs = ([circuit.find_bit(q).index for q in g.qubits] for g in circuit.get_instructions("cz"))
    return sum(FEZ.target["cz"][tuple(pair)].error >= 1 for pair in pairs)


def test_without_an_observable_it_serves_all_measured_qubits():
    circuit = fsm.ansatz.family("mps_brick", 20, 3)
    circuit.measure_all()
    terms = [("ZZ", [q, q + 1], -1) for q in range(19)] + [("X", [q], -1) for q in range(20)]
    ising = SparsePauliOp.from_sparse_list(terms, 20)
    plain, ours = both(circuit, FEZ)
    assert loss(ours, FEZ, ising) < 1.05 * loss(plain, FEZ, ising)


def test_without_an_observable_the_one_measured_qubit_gets_the_best_readout():
    target = line([0.001] * 5, [0.05, 0.04, 0.2, 0.001, 0.2, 0.06])
    circuit = QuantumCircuit(2, 1).compose(fsm.ansatz.family("real_amplitudes_linear", 2, 1))
    circuit.measure(1, 0)
    assert both(circuit, None, target=target)[1].layout.final_index_layout()[1] == 3


@pytest.mark.parametrize("bound", [False, True])
def test_wide_qaoa_avoids_uncalibrated_couplers(bound):
    cost = max_cut(100, [50])
    circuit = qaoa_ansatz(cost)
    with fsm.settings(observable=cost):
        plain, ours = both(circuit.assign_parameters([0.3, 0.4]) if bound else circuit, FEZ)
    assert uncalibrated_gates(plain) > 0
    assert uncalibrated_gates(ours) == 0


def test_commuting_gates_are_reordered():
    cost = max_cut(8, [2, 3, 4])
    circuit = qaoa_ansatz(cost, reps=2)
    with fsm.settings(observable=cost):
        ours = both(circuit, FEZ)[1]
    # A swap network on a line takes three CZ for each pair and layer.
    assert ours.count_ops()["cz"] <= 2 * 3 * 28
    values = np.array([0.3, 0.9, -0.4, 1.1])
    pubs = [(circuit, cost, values), (ours, cost.apply_layout(ours.layout), values)]
    expected, found = (result.data.evs for result in fsm.ExactEstimator().run(pubs).result())
    assert found == pytest.approx(expected, abs=1e-9)
