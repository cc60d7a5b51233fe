import itertools
import json

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm
from qiskit_fsmetric.cli import main

H = SparsePauliOp(["III", "IYX", "ZII"], [-1.5, 0.25, -2e-9])
LINES = "III -1.5\nIYX 0.25\nZII -2e-9\n"
EDGES = [(0, 1, 1.0), (1, 2, 2.5), (0, 3, -1.0), (2, 3, 1.0)]


@pytest.fixture
def read(tmp_path):
    def read_text(text, num_qubits=None, encoding="utf-8"):
        (tmp_path / "h").write_bytes(text.encode(encoding))
        return fsm.read_observable(tmp_path / "h", num_qubits)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "(-1.5+0j) [] +\n(0.25+1e-19j) [X0 Y1] +\n-2e-09 [Z2]",
        "QubitOperator:\n-1.5 [] + 0.25 [X0 Y1] + (-2e-09-0j) [Z2]\n",
        "H = -1.5 + 0.25 * X(0) @ Y(1) -\n 2e-9 Z2",
        "-1.5 * III\n+ 0.25 * IYX\n- 2e-9 * ZII",
        "# Ising\n-1.5 III\n0.25 x0 y1  // two\n−2D-9\tZ2\n",
        LINES,
        LINES.lower().replace("\n", "\r\n"),
        "label,coefficient\n" + LINES.replace(" ", ","),
        "Pauli;Weight\n" + LINES.replace(" ", ";").replace(".", ","),
        ',label,coeff\n0,"III","-1.5"\n1,"IYX","0.25"\n2,"ZII","-2e-9"',
        "III -1\nIII -0.5\nIYX: (0.25+0j)\nZII -2e-9",
        '{"III": -1.5, "IYX": "0.25", "ZII": [-2e-9, 0]}',
        '{"hamiltonian": [["III", -1.5], [0.25, "IYX"], ["Z", [2], -2e-9]]}',
        '{"labels": ["III", "X0 Y1", "ZII"], "coeffs": [-1.5, 0.25, -2e-9]}',
        json.dumps([{"label": p, "coeff": {"real": c.real, "imag": 0}} for p, c in H.to_list()]),
        str(H.to_list()),
        str(list(zip(H.paulis.to_labels(), H.coeffs, strict=True))),
    ],
)
def test_every_form_gives_the_same_operator(read, text):
    assert dict(read(text).to_list()) == dict(H.to_list())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read("# Å\n" + LINES, encoding=encoding) == H


def test_numbered_qubits_fit_a_wider_circuit(read):
    assert read("0.5 [Z1]", 4).to_list() == [("IIZI", 0.5)]


def _edge_lines(form, first=0):
    return "".join(form.format(u + first, v + first, w) + "\n" for u, v, w in EDGES)


@pytest.mark.parametrize(
    "text",
    [
        _edge_lines("{} {} {}"),
        _edge_lines("{} {} {}", first=1),
        "source,target,weight\n" + _edge_lines("{},{},{}"),
        _edge_lines("{};{};{}").replace(".", ","),
        _edge_lines("{} {} {{'weight': {}}}"),
        ",source,target,weight\n" + _edge_lines("7,{}.0,{}.0,{}"),
        "\tsource\ttarget\tweight\n" + _edge_lines("7\t{}\t{}\t{}"),
        "4 4\n" + _edge_lines("{} {} {}", first=1),
        "c a graph\np edge 4 4\n" + _edge_lines("e {} {} {}", first=1),
        json.dumps(EDGES),
    ],
)
def test_an_edge_list_gives_minus_the_cut(read, text):
    sides = (bits[::-1] for bits in itertools.product((0, 1), repeat=4))
    cuts = [sum(w for u, v, w in EDGES if side[u] != side[v]) for side in sides]
    np.testing.assert_allclose(read(text, 4).to_matrix(), -np.diag(cuts))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no term"),
        ("0.5 [X0] +\n0.1 [Z0] +\n", "cut short"),
        ("0.5 [0^ 1]", "fermionic"),
        ("0.5j [X0]", "not Hermitian"),
        ("ZQ 0.5\nZZ 1", "line 1"),
        ("ZZ 1\nXX,1,5", "line 2"),
        ("ZZ 1\nXXX 2", "label ZZ is for 2 qubits"),
        ("ZZ nan", "line 1"),
        ('{"ZZ": 1, "ZZ": 2}', "twice"),
        ('{"terms": [["ZZ", 1]], "offset": 2}', "terms"),
        ('[["ZZ", 1]', "JSON"),
        ("ZZ,(1.5)", "line 1"),
        ("weight,u,v\n2,0,1", "weight after"),
        ("0,1,2\n1,2,\n", "line 2: the weight is missing"),
        ("0 1\n1 0", "lines 1 and 2"),
        ("3 3\n1 2 1\n2 3 1", "announces 3 edges"),
        ("3 2\n1 2\n1 3", "could be an edge"),
        ("1 [Z999999999999]", "memory"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(fsm.FSMetricError, match=message):
        read(text)


def test_the_command_takes_a_file(tmp_path, capsys):
    (tmp_path / "h.txt").write_text("0.5 [Z0 Z1] +\n-1 [X2]")
    ring = "analyze hea_ring --qubits 3 --reps 1 --seed 0 --measures gradient_variance --observable"
    assert main([*ring.split(), str(tmp_path / "h.txt")]) == 0
    from_file = capsys.readouterr().out
    assert main([*ring.split(), "0.5 Z0 Z1 - X2" + " + 0 Z0" * 50]) == 0
    assert capsys.readouterr().out == from_file
    assert main([*ring.split(), "absent.json"]) == 2
    assert "does not exist" in capsys.readouterr().err
