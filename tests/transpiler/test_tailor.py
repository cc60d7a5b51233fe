import logging
import math
import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import (
    efficient_su2,
    get_standard_gate_name_mapping,
    qaoa_ansatz,
    real_amplitudes,
    zz_feature_map,
)
from qiskit.primitives import StatevectorEstimator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp, Statevector, random_pauli_list
from qiskit.transpiler import CouplingMap
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._ir import isa_fault
from qiskit_fsmetric._noise import noise_source
from qiskit_fsmetric.transpiler import Settings
from qiskit_fsmetric.transpiler.layout.device import read_device
from qiskit_fsmetric.transpiler.rewrite.candidates import Task, rewrites
from qiskit_fsmetric.transpiler.rewrite.form import Form
from qiskit_fsmetric.transpiler.rewrite.placing import Placement, Placer
from qiskit_fsmetric.transpiler.rewrite.tailoring import select_forms
from qiskit_fsmetric.transpiler.rewrite.verification import Verifier
from tests.molecules import MOLECULES, uccsd

MANILA = FakeManilaV2()
GRID = GenericBackendV2(
    6, ["rz", "sx", "x", "cz"], coupling_map=CouplingMap.from_grid(2, 3), seed=1
)
LIBRARY = [
    gate
    for name, gate in sorted(get_standard_gate_name_mapping().items())
    if name not in ("measure", "reset", "delay", "global_phase")
]
SEEDS = 12


@pytest.fixture(autouse=True)
def every_rewrite_is_confirmed(caplog):
    yield
    assert not [r.message for r in caplog.get_records("call") if r.levelno >= logging.WARNING]


def library_circuit(seed, width=4):
    """The seeds together use every standard gate, with shared, nonlinear and constant angles."""
    rng, t = np.random.default_rng(seed), ParameterVector("t", 4)
    circuit = QuantumCircuit(width)
    for qubit in rng.permutation(width)[: 2 + seed % 3]:
        circuit.ry(t[qubit], qubit)
    gates = [*LIBRARY[seed::SEEDS], *(LIBRARY[k] for k in rng.integers(len(LIBRARY), size=3))]
    for gate in (gates[k] for k in rng.permutation(len(gates))):
        a, b = (t[k] for k in rng.permutation(4)[:2])
        angles = [a, 0.3 - 2 * a, a + b, a * b, a.sin(), 0.7, math.pi / 2]
        if gate.params:
            gate = gate.base_class(*(angles[rng.integers(len(angles))] for _ in gate.params))
        circuit.append(gate, rng.permutation(width)[: gate.num_qubits].tolist())
    circuit.cx(0, 1)
    observables = [
        SparsePauliOp(random_pauli_list(width, size, seed, phase=False), rng.normal(size=size))
        + SparsePauliOp("Z".rjust(width, "I"))
        for size in (1, 6)[: 1 + seed % 2]
    ]
    return circuit, observables


def values_and_gradients(circuit, observables, point):
    """By Qiskit's statevector, with a stencil whose error is below 1e-11."""

    def values(at):
        state = Statevector(circuit.assign_parameters(at, strict=False))
        return np.array([state.expectation_value(each).real for each in observables])

    stencil = {1: 3 / 4, 2: -3 / 20, 3: 1 / 60}
    direction = dict(zip(point, np.linspace(0.2, 1, len(point)), strict=True))
    slope = sum(
        sign * weight * values({p: v + sign * k * 1e-3 * direction[p] for p, v in point.items()})
        for k, weight in stencil.items()
        for sign in (1, -1)
    )
    return np.array([values(point), slope / 1e-3])


def somewhere(circuit):
    values = np.random.default_rng(5).uniform(-2, 2, circuit.num_parameters)
    return dict(zip(circuit.parameters, values, strict=True))


def exact(*pubs):
    return [result.data.evs for result in fsm.ExactEstimator().run(pubs).result()]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_rewrite_keeps_values_and_gradients_over_the_gate_library(seed):
    circuit, observables = library_circuit(seed)
    point, task = somewhere(circuit), Task(circuit, observables)
    expected = values_and_gradients(circuit, observables, point)
    forms = [task.form, *rewrites(task, read_device(noise_source(GRID)), seed, 0.05)]
    result = fsm.tailor(circuit, observables, GRID, effort=0.05, seed=seed)
    assert isa_fault(result.circuit, GRID.target) is None
    assert any(form.wires is not None for form in forms)
    for form in [*forms, Form(result.circuit, result.observable)]:
        found = values_and_gradients(form.circuit, form.observables, point)
        np.testing.assert_allclose(found, expected, atol=1e-9, rtol=0, err_msg=str(form.steps))


def test_hydrogen_needs_two_qubits_and_keeps_its_energy(fez):
    circuit, hamiltonian = uccsd("H2")
    result = fsm.tailor(circuit, hamiltonian, fez, seed=0)
    assert result.after.two_qubit_gates <= 2 < 20 < result.before.two_qubit_gates
    assert result.after.bases == 2
    assert result.before.retained < 0.8 < 0.93 < result.after.retained
    assert result.after.seconds < result.before.seconds
    assert "tapered 4 qubits to 2" in str(result)
    values = np.vstack([np.zeros(3), np.random.default_rng(0).normal(size=(2, 3))])
    found, expected = exact(result.pub(values), (circuit, hamiltonian, values))
    assert found[0] == pytest.approx(MOLECULES["H2"]["hartree_fock"], abs=1e-9)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_full_entanglement_shrinks_and_the_seed_repeats_it(sherbrooke):
    circuit, observable = efficient_su2(6, entanglement="full", reps=2), "ZZZZZZ"
    first, second = (fsm.tailor(circuit, observable, sherbrooke, effort=0.2, seed=3) for _ in "12")
    assert first.after.two_qubit_gates < first.before.two_qubit_gates / 5
    assert (first.circuit, first.observable) == (second.circuit, second.observable)
    assert first.after == second.after


def test_it_is_no_worse_than_the_trainable_layout_where_no_rewrite_helps():
    circuit, observable = efficient_su2(4, reps=2), SparsePauliOp(["XXII", "IYYI", "IIZZ"])
    result = fsm.tailor(circuit, observable, MANILA, seed=2)
    with fsm.settings(observable=observable):
        isa = transpile(
            circuit, MANILA, layout_method="trainable", optimization_level=3, seed_transpiler=2
        )
    ours, theirs = (
        fsm.gradient_variance(*pair, noise=MANILA, samples=20_000, seed=9).retained
        for pair in ((result.circuit, result.observable), (isa, observable))
    )
    assert ours > 0.98 * theirs


def test_a_pub_takes_the_original_values_for_a_list_of_observables():
    features = zz_feature_map(3, reps=1)
    circuit = features.compose(real_amplitudes(3, "linear", reps=1))
    observables = [SparsePauliOp("IIZ"), SparsePauliOp(["IIX", "III"], [2, 0.5])]
    data = np.random.default_rng(0).uniform(size=(8, 3))
    measured = circuit.measure_all(inplace=False)
    result = fsm.tailor(
        measured, observables, MANILA, inputs=(features.parameters, data), effort=0.05, seed=0
    )
    assert set(result.circuit.parameters) < set(circuit.parameters)
    assert not result.circuit.num_clbits
    values = np.random.default_rng(1).normal(size=(4, circuit.num_parameters))
    pubs = [pickle.loads(pickle.dumps(result)).pub(values), (circuit, observables, values[:, None])]
    found, expected = (each.data.evs for each in StatevectorEstimator().run(pubs).result())
    assert found.shape == (4, 2)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_fractional_gates_stay_in_their_range():
    backend = GenericBackendV2(4, ["rz", "sx", "x", "cz", "rx", "rzz"], seed=0)
    cost = SparsePauliOp(["ZZII", "IZZI", "IIZZ"]) + SparsePauliOp("IIIZ")
    circuit = qaoa_ansatz(cost)
    result, values = fsm.tailor(circuit, cost, backend, effort=0.05, seed=0), [0.4, -2.0]
    pub = result.pub(values)
    assert "rzz" in pub.circuit.count_ops()
    assert isa_fault(pub.parameter_values.bind(pub.circuit, ()), backend.target) is None
    assert exact(pub)[0] == pytest.approx(exact((circuit, cost, values))[0], abs=1e-9)


@pytest.mark.parametrize("label", ["IIZ", "IXI", "III"])
def test_transpiled_bound_and_constant_circuits(label):
    circuit = QuantumCircuit(3)
    circuit.ry(Parameter("a"), 0)
    circuit.cx(0, 2)
    circuit.cx(2, 1)
    expected = {"IIZ": math.cos(0.4), "IXI": 0, "III": 1}[label]
    isa = transpile(circuit, MANILA, initial_layout=[4, 0, 2], seed_transpiler=0)
    for given, values in ((isa, [0.4]), (circuit.assign_parameters([0.4]), [])):
        result = fsm.tailor(given, label, MANILA, effort=0.05, seed=0)
        assert exact(result.pub(values))[0] == pytest.approx(expected, abs=1e-9)


def test_a_device_wide_circuit_shrinks_to_its_light_cone(fez):
    circuit = efficient_su2(156, entanglement="pairwise", reps=1)
    observable = SparsePauliOp.from_sparse_list([("Z", [70], 1)], 156)
    result = fsm.tailor(circuit, observable, fez, effort=0.05, seed=0)
    assert result.after.two_qubit_gates <= 3
    values = np.linspace(0, 9, circuit.num_parameters)
    found, expected = exact(result.pub(values), (circuit, observable, values))
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("width", [4, 40], ids=["simulated", "too wide to simulate"])
def test_the_check_tells_a_wrong_form_from_a_right_one(width, fez):
    circuit = real_amplitudes(width, "linear", reps=2)
    circuit.cz(0, 1)
    task = Task(circuit, [SparsePauliOp("X" * width)])
    placer = Placer(fez, Settings(), 0)
    verifier = Verifier(Form(circuit, task.form.observables), task.form, Settings(), 0)

    def confirms(form):
        placement = Placement(form, placer)
        placement.search(0.001)
        return verifier.confirms(placement.on_device(placement.routes[0]))

    right = next(f for f in rewrites(task, placer.device, 0, 0.05) if "absorbed" in f.steps[-1])
    first = circuit.parameters[0]
    assert confirms(right)
    assert not confirms(Form(right.circuit, [-right.observables[0]]))
    assert not confirms(Form(right.circuit.assign_parameters({first: -first}), right.observables))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((real_amplitudes(2), None, MANILA), {}, "needs an observable"),
        ((real_amplitudes(2), [], MANILA), {}, "observable"),
        ((real_amplitudes(2), "ZZZ", MANILA), {}, "3 qubits"),
        ((real_amplitudes(2), "ZZ", None), {}, "backend"),
        ((real_amplitudes(6), "Z" * 6, MANILA), {}, "Cannot transpile"),
        ((real_amplitudes(2), "ZZ", MANILA), {"effort": 0}, "effort"),
        ((real_amplitudes(2), "ZZ", MANILA), {"wrt": Parameter("b")}, "not in the circuit"),
        (("circuit", "ZZ", MANILA), {}, "QuantumCircuit"),
    ],
)
def test_bad_input_is_refused(arguments, options, message):
    with pytest.raises(fsm.InputError, match=message):
        fsm.tailor(*arguments, **options)


@pytest.mark.parametrize(("most_bases", "is_rewritten"), [(1, False), (2, True)])
def test_a_caller_can_cap_the_measurement_bases(most_bases, is_rewritten):
    circuit, hamiltonian = uccsd("H2")
    selection = select_forms(
        circuit, [hamiltonian], MANILA, Settings(seed=0), 0.05, most_bases=most_bases
    )
    assert (selection.best(with_default=False).form.two_qubit_gates <= 2) == is_rewritten
