import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.transpiler import CouplingMap
from scipy import stats

import qiskit_fsmetric as fsm
from qiskit_fsmetric.study.overheads import paper_kl

QUICK = {"pairs": 400, "samples": 400, "seed": 3}


def on_line(circuit, layout, level=1):
    return transpile(
        circuit,
        coupling_map=CouplingMap.from_line(5),
        basis_gates=["rz", "sx", "cz"],
        initial_layout=layout,
        optimization_level=level,
        seed_transpiler=0,
    )


def one_rotation():
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("a"), 0)
    circuit.cz(0, 1)
    return circuit


def test_paper_kl_matches_scipy_and_is_capped_by_epsilon():
    fidelities = np.random.default_rng(0).beta(1, 5, 1000)
    counts, edges = np.histogram(fidelities, 75, (0, 1))
    masses = -np.diff(stats.beta(1, 7).sf(edges))
    expected = stats.entropy(counts / 1000 + 1e-12, masses + 1e-12)
    assert paper_kl(fidelities, 3, 75) == pytest.approx(expected, rel=1e-10)
    assert paper_kl(np.full(10, 1 + 1e-15), 8, 75) == pytest.approx(np.log(1e12))


def test_a_trivial_layout_leaves_only_sampling():
    circuit = fsm.ansatz.family("mps_brick", 3, 2)
    result = fsm.overhead(circuit, on_line(circuit, [0, 1, 2]), **QUICK)
    assert result.kl.total == result.kl.sampling != 0
    assert result.gradient_variance.total == result.gradient_variance.sampling != 0


def test_reading_the_wrong_wire_loses_the_whole_variance():
    circuit = one_rotation()
    result = fsm.overhead(circuit, on_line(circuit, [2, 1]), **QUICK).gradient_variance
    assert result.transpiled == pytest.approx(0, abs=1e-12)
    assert result.wire == pytest.approx(-0.5, abs=0.06)  # Var[sin a]
    assert result.circuit == pytest.approx(0, abs=1e-12)


def test_ancillas_count_as_dimension():
    circuit = fsm.ansatz.family("ttn", 2, 2)
    result = fsm.overhead(circuit, on_line(circuit, [0, 3]), **QUICK)
    fidelities = fsm.expressibility(circuit, pairs=400, seed=3).fidelities
    assert result.active_qubits == 4
    assert result.kl.dimension == pytest.approx(
        paper_kl(fidelities, 4, 75) - paper_kl(fidelities, 2, 75)
    )
    assert result.kl.circuit == pytest.approx(0, abs=1e-12)


def test_a_real_change_counts_as_circuit_and_the_parts_add_up():
    circuit = one_rotation()
    (a,) = circuit.parameters
    doubled = on_line(circuit.assign_parameters({a: 2 * Parameter("b")}), [0, 1])
    result = fsm.overhead(circuit, doubled.assign_parameters([Parameter("a")]), **QUICK)
    kl, variance = result.kl, result.gradient_variance
    assert variance.circuit == pytest.approx(2 - 0.5, abs=0.25)  # Var[2 sin 2a] − Var[sin a]
    assert kl.total == pytest.approx(kl.sampling + kl.dimension + kl.circuit)
    assert variance.total == pytest.approx(variance.sampling + variance.wire + variance.circuit)
    assert kl.circuit != 0
    assert "ΔGradVar" in str(result)


@pytest.mark.parametrize("bad", [{"bins": 0}, {"bins": "auto"}, {"pairs": -1}, {"samples": 1}])
def test_bad_counts_are_refused(bad):
    with pytest.raises(fsm.InputError, match=next(iter(bad))):
        fsm.overhead(one_rotation(), one_rotation(), **bad)


def test_unrelated_circuits_are_refused():
    with pytest.raises(fsm.InputError, match="Parameter"):
        fsm.overhead(one_rotation(), fsm.ansatz.family("ttn", 2, 1))
    with pytest.raises(fsm.InputError, match="3 logical qubits"):
        fsm.overhead(one_rotation(), QuantumCircuit(3))
