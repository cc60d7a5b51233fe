"""A DAG does not carry the layout of a circuit that was transpiled earlier. Passes still see it."""

import pytest
from qiskit import transpile
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import PassManager
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm

MANILA = FakeManilaV2()


@pytest.mark.parametrize("places", [[3, 2, 4], [1, 0, 2], [4, 0, 3, 1, 2]])
def test_passes_in_a_pass_manager_read_a_transpiled_input_through_its_layout(places):
    ring = fsm.ansatz.hea_ring(len(places), 2)
    isa = transpile(ring, MANILA, initial_layout=places, seed_transpiler=0)
    manager = PassManager(
        [fsm.ExpressibilityAnalysis(pairs=200, seed=0), fsm.GradientVarianceAnalysis(seed=0)]
    )
    manager.run(isa)
    found, expected = manager.property_set, fsm.gradient_variance(ring, seed=0)
    assert found["fsmetric_gradient_variance"].live == expected.live
    assert found["fsmetric_gradient_variance"].total == pytest.approx(expected.total, rel=0.1)
    kl = fsm.expressibility(ring, pairs=200, seed=0).kl
    assert found["fsmetric_expressibility"].kl == pytest.approx(kl)


def test_a_pass_takes_the_observable_before_or_after_the_layout():
    ring, logical = fsm.ansatz.hea_ring(3, 2), SparsePauliOp("IXI")
    isa = transpile(ring, MANILA, initial_layout=[3, 2, 4], seed_transpiler=0)
    for observable in (logical, logical.apply_layout(isa.layout)):
        manager = PassManager(fsm.GradientVarianceAnalysis(observable=observable, seed=0))
        manager.run(isa)
        assert manager.property_set["fsmetric_gradient_variance"].observable == "X1"


def test_plugins_read_a_transpiled_input_through_its_layout():
    ring = fsm.ansatz.hea_ring(3, 2)
    isa = transpile(ring, MANILA, initial_layout=[3, 2, 4], seed_transpiler=0)
    with fsm.settings(measures="expressibility", pairs=200, seed=0):
        outputs = transpile([isa, isa], MANILA, num_processes=2, **fsm.ALL_STAGES)
    for report in map(fsm.Report.from_circuit, outputs):
        assert report.num_qubits == 3
        kl = fsm.expressibility(ring, pairs=200, seed=0).kl
        assert report.final.expressibility.kl == pytest.approx(kl)
