import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import RYGate
from qiskit.quantum_info import Statevector

import qiskit_fsmetric as fsm
from qiskit_fsmetric._io import container

DATA = np.random.default_rng(0).normal(50, 9, (20, 2))


@pytest.fixture(scope="module")
def model():
    circuit, inputs, _ = fsm.ansatz.sculpture(2, 2)
    circuit.metadata = {"not JSON": object()}
    model = fsm.Sculpture(circuit, list(inputs)[::-1], hidden=5, seed=0)
    model.fit(DATA, steps=4)
    return model


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_round_trip(model, path):
    loaded = fsm.Sculpture.load(path)
    np.testing.assert_array_equal(loaded.values(DATA), model.values(DATA))
    assert loaded.history.settings == model.history.settings
    assert loaded.history.to_frame().equals(model.history.to_frame())


def test_works_in_a_new_process_on_a_rebuilt_circuit(model, path):
    code = f"""
import qiskit_fsmetric as fsm
circuit, _, weights = fsm.ansatz.sculpture(2, 2)
bound = fsm.SculptureBinding({str(path)!r}, [48, 55], task={{weights: range(12)}})(circuit)
print([float(gate.params[0]) for gate in bound.data if gate.params])
"""
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    expected = model.circuit.assign_parameters(model.values([48, 55], task=np.arange(12)))
    np.testing.assert_allclose(
        json.loads(printed), [g.params[0] for g in expected.data if g.params]
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:40],
        lambda content: content[:-1],
        lambda content: content[:-99] + bytes([content[-99] ^ 1]) + content[-98:],
        lambda content: content.replace(b'hidden\\": 5', b'hidden\\": 6'),
        lambda content: b"a,b\n1,2\n",
    ],
)
def test_a_damaged_file_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(fsm.FSMetricError, match="damaged"):
        fsm.Sculpture.load(path)


def test_newer_foreign_and_missing_files_are_named(model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(container.FORMAT_VERSIONS, "sculpture", 99)
        model.save(path)
    with pytest.raises(fsm.FSMetricError, match=r"version '99'.*Upgrade"):
        fsm.Sculpture.load(path)
    container.write_container(path, "classifier", {}, {})
    with pytest.raises(fsm.FSMetricError, match="holds a 'classifier'"):
        fsm.Sculpture.load(path)
    safetensors.numpy.save_file({"a": np.zeros(1)}, path)
    with pytest.raises(fsm.FSMetricError, match="not one of this package"):
        fsm.Sculpture.load(path)
    with pytest.raises(fsm.FSMetricError, match="no such file"):
        fsm.Sculpture.load(path.with_name("absent"))


@pytest.mark.parametrize("wrapped", [False, True])
def test_annotated_gates_keep_their_parameters(wrapped, tmp_path):
    x, block, circuit = Parameter("x"), QuantumCircuit(2), QuantumCircuit(2)
    block.append(RYGate(Parameter("w")).control(1, annotated=True, ctrl_state=0), [0, 1])
    block.append(block.to_gate().inverse(annotated=True), [1, 0])
    circuit.ry(x, 0)
    circuit.compose(block.to_gate() if wrapped else block, [0, 1], inplace=True)
    fsm.Sculpture(circuit, [x], scaling=None).save(tmp_path / "model")
    loaded = fsm.Sculpture.load(tmp_path / "model").circuit
    found, expected = (Statevector(c.assign_parameters([0.7, 1.1])) for c in (loaded, circuit))
    assert found == expected
