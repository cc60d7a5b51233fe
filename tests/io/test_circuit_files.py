import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import Parameter
from qiskit.quantum_info import Operator, Statevector
from scipy.linalg import expm

import qiskit_fsmetric as fsm

EXPORTS = json.loads((Path(__file__).parents[1] / "data/qasm_exports.json").read_bytes())["exports"]
BRAKET = """OPENQASM 3.0;
input float theta;
bit[2] b;
qubit[2] q;
ry(theta) q[0];
cnot q[0], q[1];
b[0] = measure q[0];
#pragma braket result expectation z(q[1])
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "c.qasm").write_bytes(text.encode(encoding))
        return fsm.read_circuit(tmp_path / "c.qasm")

    return read_text


@pytest.mark.parametrize("tool", EXPORTS)
def test_exports_give_the_tools_own_state(read, tool):
    export = EXPORTS[tool]
    circuit = read(export["text"]).remove_final_measurements(inplace=False)
    state = Statevector(np.array(export["state"]) @ [1, 1j]).reverse_qargs()
    assert Statevector(circuit.assign_parameters(export["values"])).equiv(state, atol=1e-7)
    if export["values"]:
        values = [export["values"][parameter.name] for parameter in circuit.parameters]
        expected = state.expectation_value(Operator.from_label("XYZ")).real
        assert fsm.expectation(circuit, "XYZ", values).value == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_braket_program_is_measured(read, encoding):
    circuit = read(("// für Zoë\n" + BRAKET).replace("\n", "\r\n"), encoding)
    assert fsm.expectation(circuit, "ZI", [0.4]).value == pytest.approx(np.cos(0.4))


def _axis(phase):
    return np.array([[0, np.exp(-1j * phase)], [np.exp(1j * phase), 0]])


X, Y, Z, PHASE = _axis(0), _axis(np.pi / 2), np.diag([1, -1]), np.exp(0.3j)
# Braket's definitions, in which the first qubit is the highest bit.
BRAKET_GATES = {
    "si": np.diag([1, -1j]),
    "vi": np.array([[1 - 1j, 1 + 1j], [1 + 1j, 1 - 1j]]) / 2,
    "gpi(a)": _axis(0.3),
    "gpi2(a)": (np.eye(2) - 1j * _axis(0.3)) / np.sqrt(2),
    "prx(a, 0.5)": expm(-0.15j * _axis(0.5)),
    "cphaseshift00(a)": np.diag([PHASE, 1, 1, 1]),
    "cphaseshift01(a)": np.diag([1, PHASE, 1, 1]),
    "cphaseshift10(a)": np.diag([1, 1, PHASE, 1]),
    "pswap(a)": np.diag([1, PHASE, PHASE, 1])[[0, 2, 1, 3]],
    "xy(a)": expm(0.075j * (np.kron(X, X) + np.kron(Y, Y))),
    "zz(a)": expm(-0.15j * np.kron(Z, Z)),
    "ms(0.1, 0.8, a)": expm(-0.15j * np.kron(_axis(0.1), _axis(0.8))),
}


@pytest.mark.parametrize("call", BRAKET_GATES)
def test_brakets_gates_with_their_phases(read, call):
    width = len(BRAKET_GATES[call]) // 2
    qubits = ", ".join(f"q[{k}]" for k in range(width))
    circuit = read(f"OPENQASM 3.0; input float a; qubit[{width}] q; {call} {qubits};")
    found = Operator(circuit.assign_parameters([0.3])).reverse_qargs()
    np.testing.assert_allclose(found.data, BRAKET_GATES[call], atol=1e-12)


def test_qiskits_own_expressions_and_gates_come_back(read):
    a, b = Parameter("a"), Parameter("p0")
    circuit = QuantumCircuit(2)
    circuit.ry(a**2 - 2**b, 0)
    circuit.rx(a.sin() * b.exp() + a.arccos() / b.log() + abs(a), 1)
    circuit.rzz(a * b, 0, 1)
    circuit.r(a, 2 * b, 0)
    found = read(qasm3.dumps(circuit)).assign_parameters([0.3, 0.7])
    assert Operator(found).equiv(circuit.assign_parameters([0.3, 0.7]))


@pytest.mark.parametrize(
    ("program", "angles"),
    [
        ("gate g(theta, phi) r { rx(theta) r; rz(phi) r; } g(0.1, 0.2) q;", (0.1, 0.2)),
        ("input float a; gate g(a, b) r { rx(a) r; rz(b) r; } g(2 * a, a) q;", (0.6, 0.3)),
        ("const float c = 1 / 4; rx(1 / 2) q; rz(-c ** 2) q;", (0.5, -1 / 16)),
    ],
    ids=["arguments in their order", "a name used twice", "real division"],
)
def test_angles_are_read_as_written(read, program, angles):
    circuit, expected = read(f"OPENQASM 3; qubit q; {program}"), QuantumCircuit(1)
    expected.rx(angles[0], 0)
    expected.rz(angles[1], 0)
    assert Operator(circuit.assign_parameters([0.3] * circuit.num_parameters)).equiv(expected)


def test_the_power_of_openqasm_2_binds_tightly(read):
    circuit = read('OPENQASM 2.0; include "qelib1.inc"; qreg q[1]; rx(1 + 2*a^2) q[0];')
    assert circuit.assign_parameters([3]).data[0].params == [19]


@pytest.mark.parametrize(
    "statement",
    [
        "def flip(qubit r) { x r; }",
        "#pragma braket unitary([[0, 1], [1, 0]]) q[0]",
        "#pragma braket noise bit_flip(0.1) q[0]",
        "rx(floor(0.5)) q[0];",
        "rx(b) q[0];",
        "rx(1 / 0) q[0];",
        "x q[5];",
        'include "mine.inc";',
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(read, statement):
    with pytest.raises(fsm.InputError, match=r"line 3, .* is unsupported") as refusal:
        read(f"OPENQASM 3.0;\nqubit[2] q;\n{statement}\n")
    assert statement in str(refusal.value) and "valid" not in str(refusal.value)


def test_a_long_program_is_refused_before_it_is_parsed(read):
    with pytest.raises(fsm.LimitError, match="QPY"):
        read("OPENQASM 3.0; qubit q;" + "rx(0.123456789) q;\n" * 60_000)


def test_one_of_several_circuits_is_picked(tmp_path):
    circuits = [QuantumCircuit(n, name=name) for n, name in enumerate(["a", "b", "b"], start=1)]
    with (tmp_path / "c.qpy").open("wb") as stream:
        qpy.dump(circuits, stream)
    for pick, width in [("a", 1), (0, 1), (1, 2), ("2", 3)]:
        assert fsm.read_circuit(tmp_path / "c.qpy", pick).num_qubits == width
    for pick in (None, "b", "c", 3):
        with pytest.raises(fsm.InputError, match=r"0: a, 1: b, 2: b.*--pick"):
            fsm.read_circuit(tmp_path / "c.qpy", pick)
