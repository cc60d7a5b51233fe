"""`noise=` as learned layers, against the runtime's own boxing of the circuit."""

import pickle

import numpy as np
import pytest
from qiskit import transpile
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import DensityMatrix, Pauli, PauliLindbladMap, SparsePauliOp
from qiskit_ibm_runtime import EstimatorV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_mitigation import PEC
from samplomatic import InjectNoise
from samplomatic.transpiler import generate_boxing_pass_manager
from samplomatic.utils import get_annotation

import qiskit_fsmetric as fsm
from qiskit_fsmetric._noise import mitigated, noise_source
from qiskit_fsmetric._noise.learned_layers import in_layers
from tests.noise.reference import density_values

BOXING = generate_boxing_pass_manager(
    twirling_strategy="active_accum", inject_noise_targets="gates"
)
OBSERVABLE = SparsePauliOp(["IZZII", "IIIXY", "IZIZI", "IIIIZ"], [1, 0.5, -0.7, 0.3])


@pytest.fixture(scope="module")
def learned():
    backend, rng = FakeManilaV2(), np.random.default_rng(0)
    # The barriers settle whether a waiting qubit turns before a layer's noise or after it. The
    # gate on (3, 4) is listed after the second layer, and belongs to the first.
    logical = efficient_su2(
        5, reps=2, entanglement=[[0, 1], [1, 2], [3, 4], [2, 3]], insert_barriers=True
    )
    circuit = transpile(logical, backend, initial_layout=range(5), optimization_level=0)
    estimator = EstimatorV2(backend, options={"resilience": {"pec_mitigation": True}})
    pub = (circuit, OBSERVABLE, np.zeros(circuit.num_parameters))
    *boxes, readout = estimator.find_unique_layers([pub], types="all")

    def noise_on(width):
        terms = [(letter, [k]) for k in range(width) for letter in "XYZ"]
        terms += [(letters, [k, k + 1]) for k in range(width - 1) for letters in ("XZ", "ZZ", "YX")]
        return PauliLindbladMap.from_sparse_list([(*t, rng.uniform(0, 5e-3)) for t in terms], width)

    return circuit, [(box, noise_on(len(box.qubits))) for box in boxes], readout


def boxed_value(circuit, layers, row):
    maps = {get_annotation(box.operation, InjectNoise).ref: noise for box, noise in layers}
    state = DensityMatrix.from_label("0" * circuit.num_qubits)
    for item in BOXING.run(circuit).assign_parameters(row):
        wires = [circuit.find_bit(qubit).index for qubit in item.qubits]
        is_box = item.name == "box"
        state = state.evolve(item.operation.body if is_box else item.operation, wires)
        if note := is_box and get_annotation(item.operation, InjectNoise):
            for letters, qubits, rate in maps[note.ref].to_sparse_list():
                flipped = state.evolve(Pauli(letters[::-1]), [sorted(wires)[k] for k in qubits])
                state = state + (1 - np.exp(-2 * rate)) / 2 * (flipped - state)
    return state.expectation_value(OBSERVABLE).real


def test_each_layer_gets_its_noise_where_the_runtime_puts_it(learned):
    circuit, layers, _ = learned
    row = np.random.default_rng(1).normal(size=circuit.num_parameters)
    source, expected = noise_source(iter(layers)), boxed_value(circuit, layers, row)
    source = pickle.loads(pickle.dumps(source))
    assert density_values(circuit, OBSERVABLE, source, row[None])[0] == pytest.approx(expected)
    propagated = fsm.expectation(
        circuit, OBSERVABLE, row, noise=source, method="propagation", tolerance=0
    )
    assert propagated.value == pytest.approx(expected)
    assert in_layers(circuit).data != circuit.data
    assert 0.2 < fsm.gradient_variance(circuit, "IIIZZ", noise=layers, seed=0).retained < 0.9


def test_a_learned_measurement_is_readout_error(learned):
    circuit, layers, readout = learned
    flips = PauliLindbladMap.from_sparse_list([("X", [1], 0.05), ("X", [2], 0.02)], 5)
    rows, observable = np.ones((1, circuit.num_parameters)), SparsePauliOp("IIIXY")
    read, unread = (
        density_values(circuit, observable, n, rows) for n in ([*layers, (readout, flips)], layers)
    )
    assert read == pytest.approx(np.exp(-0.1) * unread)


def test_cancellation_costs_what_the_runtime_computes(learned):
    circuit, layers, _ = learned
    maps = {get_annotation(box.operation, InjectNoise).ref: noise for box, noise in layers}
    gamma = PEC.calculate_gamma(BOXING.run(circuit), maps, 1)
    run = mitigated(circuit, noise_source(layers), {"resilience": {"pec_mitigation": True}})
    assert (run.gamma, run.shot_factor) == pytest.approx((gamma, gamma**2))


def test_missing_and_malformed_layers_are_refused(learned):
    circuit, layers, _ = learned
    box, noise = layers[-1]
    wide = PauliLindbladMap.from_sparse_list([("XXX", [0, 1, 2], 0.1)], noise.num_qubits)
    for given, message in [
        (layers[:1], r"no noise was learned for its layer of cx on \[1, 2\]"),
        ([], "no layers"),
        ([noise], "pairs of a box"),
        ([(layers[0][0], noise)], "4 qubits has a map on 5"),
        ([(box, noise.inverse())], "not negative"),
        ([(box, wide)], "XXX is too wide"),
    ]:
        with pytest.raises(fsm.InputError, match=message):
            fsm.gradient_variance(circuit, noise=given)
