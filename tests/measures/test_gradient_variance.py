import tracemalloc

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2, qaoa_ansatz, real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector

import qiskit_fsmetric as fsm
from qiskit_fsmetric._util.limits import work_limit
from qiskit_fsmetric._util.threads import thread_limit
from qiskit_fsmetric.measures.sampling import Sampler
from tests.noise.reference import line_device


def one_rotation():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("a"), 0)
    return circuit


def test_it_is_the_sample_variance_of_parameter_shift_gradients():
    circuit, observable = efficient_su2(2, reps=1), SparsePauliOp(["ZI", "XY"], [1, 0.5])
    rows = Sampler(tuple(circuit.parameters), None, 3).rows(0, 131)

    def value(row):
        return Statevector(circuit.assign_parameters(row)).expectation_value(observable).real

    shifts = np.pi / 2 * np.eye(8)[[5, 0]]
    gradients = [[(value(row + s) - value(row - s)) / 2 for s in shifts] for row in rows]
    wrt = [circuit.parameters[5], circuit.parameters[0]]
    result = fsm.gradient_variance(circuit, observable, wrt=wrt, samples=131, seed=3)
    np.testing.assert_allclose(result.per_parameter, np.var(gradients, axis=0, ddof=1))
    assert result.total == pytest.approx(2 * result.mean)
    assert result.mean_square == pytest.approx(np.square(gradients).sum(axis=1).mean())
    assert result.parameters == tuple(wrt)


@pytest.mark.parametrize(("low", "high"), [(0, 2 * np.pi), (1.0, 1.001)])
def test_error_bars_cover_as_often_as_they_claim(low, high):
    circuit = one_rotation()
    exact = np.sin(low + (high - low) * (np.arange(10_000) + 0.5) / 10_000).var()
    settings = {"distribution": {circuit.parameters[0]: (low, high)}, "samples": 200}
    results = [fsm.gradient_variance(circuit, seed=seed, **settings) for seed in range(300)]
    misses = np.array([abs(result.mean - exact) / result.stderr for result in results])
    assert 0.6 <= (misses < 1).mean() <= 0.82
    assert 0.91 <= (misses < 2).mean() <= 0.99


@pytest.mark.parametrize("width", [4, 9, 60])
def test_the_default_observable_sees_eleven_parameters_at_any_width(width):
    result = fsm.gradient_variance(efficient_su2(width, reps=2, entanglement="linear"), seed=0)
    assert result.live == np.count_nonzero(result.per_parameter) == 11
    assert result.observable == "Z0"


@pytest.mark.parametrize("method", ["statevector", "pauli-paths"])
def test_a_symmetry_that_hides_every_parameter_gives_zero(method):
    result = fsm.gradient_variance(real_amplitudes(3), "IZY", method=method, seed=0)
    assert (result.live, result.total, result.upper_bound) == (0, 0, False)


def test_max_cut_is_invisible_to_the_default_observable():
    result = fsm.gradient_variance(qaoa_ansatz(SparsePauliOp(["IZZ", "ZZI", "ZIZ"]), reps=2))
    assert (result.live, result.mean, result.stderr, result.shots) == (0, 0, 0, None)


def test_a_parameter_held_at_a_stationary_point_is_still_live():
    circuit = one_rotation()
    result = fsm.gradient_variance(circuit, distribution={circuit.parameters[0]: 0.0})
    assert (result.live, result.total, result.upper_bound) == (1, 0, False)


def test_inputs_do_not_count_among_the_weights():
    ansatz = real_amplitudes(4)
    circuit = zz_feature_map(4).compose(ansatz)
    everything = fsm.gradient_variance(circuit, samples=500, seed=0)
    weights = fsm.gradient_variance(circuit, wrt=ansatz.parameters, samples=500, seed=0)
    np.testing.assert_allclose(weights.per_parameter, everything.per_parameter[4:])
    assert weights.mean < everything.mean / 10


def test_a_transpiled_circuit_gives_the_logical_result_on_any_thread_count():
    circuit = efficient_su2(4, reps=2, entanglement="circular")
    routed = transpile(
        circuit, target=line_device(6, "ecr"), optimization_level=3, seed_transpiler=0
    )
    logical = fsm.gradient_variance(circuit, "IXZI")
    with thread_limit(1):
        physical = fsm.gradient_variance(routed, "IXZI", seed=logical.seed)
    np.testing.assert_allclose(physical.per_parameter, logical.per_parameter, rtol=1e-9)
    assert physical.observable == logical.observable == "Z1 X2"


def test_memory_does_not_grow_with_the_samples():
    circuit = efficient_su2(2, reps=8)
    fsm.gradient_variance(circuit, samples=100)
    tracemalloc.start()
    fsm.gradient_variance(circuit, samples=100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * circuit.num_parameters * 8 / 2


@pytest.mark.parametrize("method", ["statevector", "pauli-paths"])
def test_too_much_work_is_refused(method):
    with work_limit(1e6), pytest.raises(fsm.LimitError, match="would take"):
        fsm.gradient_variance(efficient_su2(6), samples=10**6, method=method)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": 1}, "samples"),
        ({"samples": 2.5}, "samples"),
        ({"method": "pauli_paths"}, "Did you mean 'pauli-paths'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(fsm.InputError, match=message):
        fsm.gradient_variance(one_rotation(), **settings)


@pytest.mark.parametrize("coefficient", [1e-90, 1e60])
def test_coefficients_whose_error_bars_would_overflow_are_refused(coefficient):
    with pytest.raises(fsm.FSMetricError, match="Rescale"):
        fsm.gradient_variance(one_rotation(), SparsePauliOp("Z", coefficient))


def test_rounding_in_a_steep_angle_is_no_gradient():
    circuit, time = one_rotation(), Parameter("t")
    circuit.rx(1e6 * time, 0)
    circuit.rx(-1e6 * time, 0)
    found = fsm.gradient_variance(circuit, samples=100, seed=0)
    assert (found.live, found.per_parameter[1]) == (1, 0)
