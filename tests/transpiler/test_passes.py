import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.transpiler import PassManager
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm

RING = fsm.ansatz.hea_ring(3, 2)


def all_passes():
    return [fsm.FSMetricAnalysis(), fsm.ExpressibilityAnalysis(), fsm.GradientVarianceAnalysis()]


def test_passes_give_what_the_functions_give_on_one_recorded_seed():
    manager = PassManager(all_passes())
    assert manager.run(RING) == RING
    found, seed = manager.property_set, manager.property_set["fsmetric_seed"]
    assert found["fsmetric_skipped"] == {}
    for measure, figure in (
        ("conditioning", "log_kappa"),
        ("expressibility", "kl"),
        ("gradient_variance", "mean"),
    ):
        direct = getattr(getattr(fsm, measure)(RING, seed=seed), figure)
        assert getattr(found[f"fsmetric_{measure}"], figure) == pytest.approx(direct, rel=1e-4)


def test_passes_that_differ_in_an_array_both_run():
    points = np.ones((2, RING.num_parameters))
    points[1] += 1e-10
    manager = PassManager([fsm.FSMetricAnalysis(values=point) for point in points])
    runs = []
    manager.run(RING, callback=lambda **details: runs.append(details["pass_"]))
    assert len(runs) == 2


def test_a_transpiled_circuit_is_read_through_its_layout():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("a"), 0)
    isa = transpile(circuit, FakeManilaV2(), initial_layout=[2])
    found = {}
    assert fsm.GradientVarianceAnalysis(seed=0)(isa, found).layout == isa.layout
    assert found["fsmetric_gradient_variance"].mean == pytest.approx(0.5, rel=0.1)


def test_passes_skip_what_they_cannot_measure():
    manager = PassManager(all_passes())
    manager.run(QuantumCircuit(2))
    assert manager.property_set["fsmetric_conditioning"] is None
    assert (
        list(manager.property_set["fsmetric_skipped"].values())
        == ["The circuit has no parameters."] * 3
    )


def test_misspelt_option():
    with pytest.raises(fsm.InputError, match="Did you mean 'pairs'"):
        fsm.ExpressibilityAnalysis(pair=10)
