import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import RZGate, efficient_su2, real_amplitudes, zz_feature_map

import qiskit_fsmetric as fsm
from tests import reference

a, b = Parameter("a"), Parameter("b")


def build(num_qubits, *steps, **options):
    circuit = QuantumCircuit(num_qubits, **options)
    for name, *arguments in steps:
        getattr(circuit, name)(*arguments)
    return circuit


CLOSED_FORMS = {
    "inverted gates": (
        build(1, ("h", 0), ("rz", a, 0), ("append", RZGate(b).inverse(), [0])),
        [[0.25, -0.25], [-0.25, 0.25]],
    ),
    "shared parameter": (build(2, ("ry", a, [0, 1])), [[0.5]]),
    "state preparation": (
        build(2, ("initialize", [0.5] * 4), ("rx", a, 0), ("ry", b, 1)),
        np.diag([0, 0.25]),
    ),
    "null metric": (build(2, ("rz", a / 2, 0), ("rz", b, 1)), np.zeros((2, 2))),
    "controlled rotation": (build(2, ("h", 0), ("crx", a, 0, 1)), [[0.125]]),
    "nonlinear angle": (build(1, ("ry", (2 * a) ** 3, 0)), [[2304]]),
    "global phase": (build(1, ("ry", a, 0), global_phase=b), np.diag([0.25, 0])),
    "global phase alone": (build(1, global_phase=b), [[0]]),
    "final measurements": (build(1, ("ry", a, 0), ("delay", 16, 0), ("measure_all",)), [[0.25]]),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_closed_forms(name):
    circuit, expected = CLOSED_FORMS[name]
    found = fsm.metric_tensor(circuit, {a: 2.0, b: 0.3})
    np.testing.assert_allclose(found, expected, atol=1e-12, rtol=1e-12)


def test_approximations_keep_exact_entries_by_layer():
    circuit = real_amplitudes(3, reps=2)
    values = np.random.default_rng(0).uniform(0, 6, (2, 5, 9))
    full = fsm.metric_tensor(circuit, values)
    assert full.shape == (2, 5, 9, 9)
    for approx, mask in ("block-diag", np.kron(np.eye(3), np.ones((3, 3)))), ("diag", np.eye(9)):
        found = fsm.metric_tensor(circuit, values, approx=approx)
        np.testing.assert_allclose(found, full * mask, atol=1e-13)


def test_the_diagonal_is_exact_for_a_parameter_shared_across_layers():
    circuit = build(1, ("h", 0), ("rz", a, 0), ("rz", a, 0))
    assert fsm.metric_tensor(circuit, [0.4], approx="diag")[0, 0] == pytest.approx(1)


def test_wrt_and_mappings_go_by_parameter_not_position():
    named = [Parameter(f"p{k}") for k in range(12)]
    circuit = build(12, *(("ry", (k + 1) * p, k) for k, p in enumerate(named)))
    values = {**dict.fromkeys(named, 0.1), a: 5.0, named[0]: [0.1, 0.2]}
    found = fsm.metric_tensor(circuit, values, wrt=[named[10], named[2]])
    np.testing.assert_allclose(found, [np.diag([121 / 4, 9 / 4])] * 2, atol=1e-12)


def test_a_vector_may_key_its_values():
    vector = ParameterVector("v", 2)
    circuit = build(1, ("ry", vector[0], 0), ("rz", vector[1], 0))
    found = fsm.metric_tensor(circuit, {vector: [0.3, 0.1]})
    np.testing.assert_allclose(found, np.diag([1, np.sin(0.3) ** 2]) / 4, atol=1e-14)


def test_basis_gates_without_a_layout():
    circuit = zz_feature_map(2).compose(real_amplitudes(2, reps=1))
    values = np.linspace(2, 3, 6)
    isa = transpile(circuit, basis_gates=["rz", "sx", "cz"])
    expected = reference.metric(circuit, values)
    np.testing.assert_allclose(fsm.metric_tensor(isa, values), expected, atol=1e-9)


def test_a_parameter_that_a_pass_removed_has_no_effect(fez):
    circuit = QuantumCircuit(3, 3).compose(efficient_su2(3, reps=1))
    circuit.measure(range(3), range(3))
    isa = transpile(circuit, fez, optimization_level=2, seed_transpiler=0)
    found = fsm.metric_tensor(isa, np.ones(9), wrt=circuit.parameters)
    assert found.shape == (12, 12)
    assert not found[9:].any()
    assert found.diagonal()[:9].all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"values": [1.0]}, "2 parameters"),
        ({"values": [1.0, np.nan]}, "finite"),
        ({"values": [1.0, 1j]}, "real"),
        ({"values": {a: 1.0}}, "no value for 'b'"),
        ({"values": {a: 1.0, Parameter("b"): 1.0}}, "another Parameter"),
        ({"values": {a: [1, 2], b: [1, 2, 3]}}, "broadcast"),
        ({"values": [1, 1], "wrt": [a, a]}, "twice"),
        ({"values": [1, 1], "wrt": []}, "empty"),
        ({"values": [1, 1], "wrt": Parameter("c")}, "not in the circuit"),
        ({"values": [1, 1], "approx": "block_diag"}, "Did you mean 'block-diag'"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises(fsm.InputError, match=cause):
        fsm.metric_tensor(CLOSED_FORMS["null metric"][0], **options)


def test_an_affine_angle_that_is_undefined_at_zero():
    assert fsm.metric_tensor(build(1, ("ry", a * a / a, 0)), [0.7]).item() == pytest.approx(0.25)


def test_an_absurd_width_is_refused_before_it_fills_the_memory():
    with pytest.raises(fsm.FSMetricError, match="70,000 qubits"):
        fsm.metric_tensor(build(70_000, ("ry", a, 0)), [0.7])


def test_wrt_may_be_a_generator_on_a_transpiled_circuit():
    isa = transpile(build(2, ("ry", a, 0), ("ry", b, 1)), coupling_map=[[0, 1]])
    assert fsm.metric_tensor(isa, [1, 2], wrt=iter([b])).item() == pytest.approx(0.25)
    assert fsm.gradient_variance(isa, wrt=iter([b])).parameters == (b,)


def test_commuting_rotations_share_a_layer_as_they_do_on_a_device():
    circuit = QuantumCircuit(3)
    circuit.ry(0.7, range(3))
    circuit.rzz(Parameter("a"), 0, 1)
    circuit.rzz(Parameter("b"), 1, 2)
    circuit.rx(Parameter("c"), 1)
    full, blocks = (fsm.metric_tensor(circuit, [1, 2, 3], approx=a) for a in ("full", "block-diag"))
    assert abs(full).min() > 1e-3
    np.testing.assert_allclose(blocks, full * [[1, 1, 0], [1, 1, 0], [0, 0, 1]], atol=1e-12)
