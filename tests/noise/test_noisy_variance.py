import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import qaoa_ansatz
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric._noise import noise_source
from qiskit_fsmetric.measures.variance import engines
from tests.noise.reference import density_values, exact_variances, line_device

METHODS = ["pauli-paths", "statevector"]
HAMILTONIAN = SparsePauliOp(["IIZ", "XXI", "ZIY", "III"], [1.0, -0.7, 0.5, 3.0])


def routed(kind, level):
    """A triangle on qubits 0, 1 and 3 of a line: it needs swaps, an ancilla and waiting."""
    angles = ParameterVector("a", 5)
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.ry(angles[qubit], qubit)
    circuit.cx(0, 1)
    circuit.cx(1, 2)
    circuit.delay(2000, 1)
    circuit.cx(2, 0)
    circuit.rx(angles[3], 0)
    circuit.cx(0, 1)
    circuit.ry(angles[4], 1)
    target = line_device(4, kind)
    options = {"initial_layout": [0, 1, 3], "optimization_level": level, "seed_transpiler": 1}
    return transpile(circuit, target=target, **options), target


def exact_for(method, target):
    """The noise that a method follows exactly: paths have no drift."""
    return noise_source(target).twirled() if method == "pauli-paths" else target


@pytest.fixture
def sampled_errors(monkeypatch):
    monkeypatch.setattr(engines, "_FEWEST_DENSITY_ROWS", np.inf)


def noisy_values(circuit, observable, target, rows):
    """Under the full model, which test_relaxation.py holds against scheduled Aer."""
    return density_values(circuit, observable, target, rows)


def full_variances(circuit, observable, target, degree=1):
    return exact_variances(
        lambda rows: noisy_values(circuit, observable, target, rows), circuit.num_parameters, degree
    )


def assert_matches(result, exact):
    # The allowance of paths for twirling may widen the bar, but never the accepted miss.
    assert result.total_stderr < (0.05 if result.method == "pauli-paths" else 0.03) * exact.sum()
    error = min(result.total_stderr, 0.03 * exact.sum())
    assert result.total == pytest.approx(exact.sum(), abs=4 * error + 1e-12)
    np.testing.assert_allclose(result.per_parameter, exact, atol=0.05 * exact.sum())


@pytest.mark.parametrize("level", [1, 3])
@pytest.mark.parametrize("kind", ["cz", "ecr", "fractional"])
def test_both_methods_match_the_full_model_with_routing_ancilla_and_idling(kind, level):
    circuit, target = routed(kind, level)
    ideal = exact_variances(
        lambda rows: noisy_values(
            circuit,
            HAMILTONIAN.apply_layout(circuit.layout),
            line_device(4, kind, strength=0),
            rows,
        ),
        5,
    )
    for method, samples in zip(METHODS, [200_000, 4096], strict=True):
        noise = exact_for(method, target)
        exact = full_variances(circuit, HAMILTONIAN.apply_layout(circuit.layout), noise)
        result = fsm.gradient_variance(
            circuit, HAMILTONIAN, noise=noise, method=method, samples=samples, seed=0
        )
        assert_matches(result, exact)
        share = exact.sum() / ideal.sum()
        assert share < 0.8
        assert result.retained == pytest.approx(share, abs=4 * result.retained_stderr)


@pytest.mark.parametrize("method", METHODS)
def test_terms_that_differ_on_an_ancilla_interfere(method):
    circuit, target = routed("cz", 1)
    wire = circuit.layout.final_index_layout()[0]
    (ancilla,) = set(range(4)) - set(circuit.layout.final_index_layout())
    terms = [("Z", [wire], 1.0), ("ZZ", [wire, ancilla], -0.5)]
    observable = SparsePauliOp.from_sparse_list(terms, 4)
    result = fsm.gradient_variance(circuit, observable, noise=target, method=method, seed=0)
    exact = full_variances(circuit, observable, target).sum()
    assert result.total == pytest.approx(exact, abs=2 * result.total_stderr)
    assert result.total == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("offset_after_delay", [False, True])
def test_a_constant_offset_does_not_tilt_idle_noise(method, offset_after_delay):
    a, b = ParameterVector("a", 2)
    circuit = QuantumCircuit(1)
    circuit.rz(0.6, 0)
    circuit.sx(0)
    circuit.delay(9000, 0)
    circuit.rz(a + 0.7, 0)
    circuit.sx(0)
    circuit.delay(20_000, 0)
    if offset_after_delay:
        circuit.sx(0)
        circuit.rz(0.4, 0)
        circuit.sx(0)
    circuit.rz(b, 0)
    circuit.sx(0)
    target = line_device(2)
    target.qubit_properties = [type(target.qubit_properties[0])(80e-6, 15e-6)] * 2
    target = exact_for(method, target)
    result = fsm.gradient_variance(circuit, noise=target, method=method, samples=200_000, seed=0)
    exact = full_variances(circuit, SparsePauliOp("Z"), target)
    if offset_after_delay and method == "pauli-paths":  # Twirled, so the error bar is wide.
        assert result.total == pytest.approx(exact.sum(), rel=0.03)
    else:
        assert_matches(result, exact)


@pytest.mark.parametrize("kind", ["cz", "ecr", "fractional"])
def test_shared_parameters_fall_back_to_sampled_errors(kind, sampled_errors):
    cost = SparsePauliOp(["IZZ", "ZZI", "ZIZ"])
    target = line_device(4, kind)
    circuit = transpile(qaoa_ansatz(cost), target=target, optimization_level=3, seed_transpiler=0)
    target = noise_source(target).twirled()
    result = fsm.gradient_variance(circuit, cost, noise=target, method="statevector", seed=0)
    assert_matches(result, full_variances(circuit, cost.apply_layout(circuit.layout), target, 6))


def test_a_narrow_distribution_matches_the_full_model():
    circuit, target = routed("ecr", 3)
    rows = np.random.default_rng(0).uniform(0.2, 1.0, (12, 5))
    shifts = np.pi / 2 * np.stack([np.eye(5), -np.eye(5)])
    shifted = (rows[:, None, None] + shifts).reshape(-1, 5)
    values = noisy_values(circuit, HAMILTONIAN.apply_layout(circuit.layout), target, shifted)
    gradients = -np.diff(values.reshape(12, 2, 5), axis=1)[:, 0] / 2
    distribution = {tuple(circuit.parameters): rows}
    result = fsm.gradient_variance(
        circuit, HAMILTONIAN, noise=target, distribution=distribution, seed=0
    )
    assert_matches(result, gradients.var(axis=0))


@pytest.mark.parametrize("method", METHODS)
def test_hotspots_are_what_each_source_removes(method):
    circuit = QuantumCircuit(2)
    circuit.rx(Parameter("a"), 0)
    circuit.cz(0, 1)
    circuit.delay(4000, 0)
    target = line_device(2, "fractional")
    model = noise_source(target).model
    ((_, (*_, after_rx), _),) = model.gate_parts("rx", (0,))
    during_cz = [part.fidelities[-1] for part in model.gate_parts("cz", (0, 1)) if 0 in part.wires]
    shrinks = {
        ((0,), "gate"): after_rx,
        ((0, 1), "gate"): np.prod(during_cz),
        ((0,), "idle"): np.exp(-4e-6 / target.qubit_properties[0].t1),
        ((0,), "readout"): 1 - 2 * target["measure"][0,].error,
    }
    result = fsm.gradient_variance(circuit, noise=target, method=method, seed=0)
    found = {(spot.qubits, spot.kind): spot.loss for spot in result.hotspots}
    expected = {source: 1 - shrink**2 for source, shrink in shrinks.items()}
    assert found == pytest.approx(expected, abs=1e-9)
    assert result.hotspots[0].kind == "idle"
    assert "idling of qubit 0" in str(result)
    share = np.prod(list(shrinks.values())) ** 2
    assert result.retained == pytest.approx(share, abs=4 * result.retained_stderr + 1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_a_dead_coupler_on_every_path_gives_a_provable_zero(method):
    circuit = QuantumCircuit(3)
    circuit.rx(Parameter("a"), 0)
    circuit.rx(Parameter("b"), 2)
    circuit.cz(0, 1)
    target = line_device(3, "fractional", dead=(0, 1))
    lost = fsm.gradient_variance(circuit, noise=target, method=method, seed=0)
    assert (lost.total, lost.retained, lost.upper_bound, lost.live) == (0, 0, False, 1)
    assert lost.dead == ((0, 1),)
    assert lost.hotspots[0].qubits == (0, 1)
    assert str(lost).startswith("The circuit has gates on dead")
    assert fsm.gradient_variance(circuit, "ZII", noise=target, method=method).retained > 0.8


def test_an_unresolved_noisy_variance_is_an_upper_bound(sampled_errors):
    cost = SparsePauliOp(["IZZ", "ZZI", "ZIZ"])
    target = line_device(4, strength=30)
    circuit = transpile(qaoa_ansatz(cost), target=target, optimization_level=1, seed_transpiler=0)
    result = fsm.gradient_variance(
        circuit, cost, noise=target, method="statevector", samples=256, seed=0
    )
    exact = full_variances(circuit, cost.apply_layout(circuit.layout), target, 6)
    assert result.upper_bound
    assert result.stderr is None and result.retained_stderr is None
    assert 0 < exact.sum() < result.total
    assert "at most" in str(result)


@pytest.mark.parametrize("method", METHODS)
def test_a_device_without_errors_retains_everything(method):
    circuit, _ = routed("cz", 1)
    target = line_device(4, strength=0)
    target.qubit_properties = None
    result = fsm.gradient_variance(circuit, noise=target, method=method, seed=0)
    assert result.retained == pytest.approx(1)
    assert result.hotspots == ()


def test_retained_is_none_without_a_live_parameter():
    circuit = QuantumCircuit(2)
    circuit.rz(Parameter("a"), 0)
    result = fsm.gradient_variance(circuit, noise=line_device(2))
    assert (result.live, result.total, result.retained, result.shots) == (0, 0, None, None)


@pytest.mark.parametrize(("method", "samples"), [("pauli-paths", 2048), ("statevector", 256)])
def test_error_bars_cover_as_often_as_they_claim(method, samples, sampled_errors):
    circuit, target = routed("cz", 1)
    target = noise_source(target).twirled()
    exact = full_variances(circuit, HAMILTONIAN.apply_layout(circuit.layout), target).sum()
    results = [
        fsm.gradient_variance(
            circuit, HAMILTONIAN, noise=target, method=method, samples=samples, seed=seed
        )
        for seed in range(100)
    ]
    misses = np.array([abs(result.total - exact) / result.total_stderr for result in results])
    assert 0.54 <= (misses < 1).mean() <= 0.82
    assert (misses < 2).mean() >= 0.88


def test_tilted_idle_noise_mixes_the_terms_of_an_observable():
    circuit = QuantumCircuit(1)
    circuit.sx(0)
    circuit.rz(Parameter("a"), 0)
    circuit.sx(0)
    circuit.rz(0.7, 0)
    circuit.sx(0)
    circuit.delay(5000, 0)
    circuit.x(0)
    circuit.sx(0)
    circuit.rz(-0.7, 0)
    target = line_device(2)
    target.qubit_properties = [type(target.qubit_properties[0])(80e-6, 15e-6)] * 2
    observable = SparsePauliOp(["X", "Y"], [0.5, 1.0])
    result = fsm.gradient_variance(circuit, observable, noise=target, samples=100_000, seed=0)
    assert_matches(result, full_variances(circuit, observable, target))
