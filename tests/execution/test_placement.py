"""A run's circuit is placed for its own observables, and off uncalibrated couplers."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import qaoa_ansatz, real_amplitudes
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import CouplingMap

import qiskit_fsmetric as fsm
from qiskit_fsmetric.execution import Run, placement
from tests.cloud import Killed
from tests.execution.on_cloud import vqe


def line(qubits, dead=()):
    backend = GenericBackendV2(qubits, coupling_map=CouplingMap.from_line(qubits), seed=0)
    for pair in dead:
        backend.target["cx"][pair].error = backend.target["cx"][pair[::-1]].error = 1.0
    return backend


def placed(circuit, observables, backend, **options):
    run = Run("test", {}, backend=backend, seed=0, tailor=False, copies=1, **options)
    return run.experiment(circuit, [SparsePauliOp(o) for o in observables], placed=False).circuit


def couplers(circuit):
    wires = ([circuit.find_bit(qubit).index for qubit in gate.qubits] for gate in circuit.data)
    return {tuple(sorted(pair)) for pair in wires if len(pair) == 2}


@pytest.mark.parametrize("measured", range(3))
def test_the_measured_qubit_gets_the_good_readout(measured):
    backend, circuit = line(3), real_amplitudes(3, reps=1)
    for qubit, error in enumerate([0.3, 0.3, 0.001]):
        backend.target["measure"][qubit,].error = error
    z = SparsePauliOp.from_sparse_list([("Z", [measured], 1)], 3)
    with fsm.settings(observable="ZZZZZ", wrt=[]):
        layout = placed(circuit, [z, -z], backend).layout
    assert layout.final_index_layout()[measured] == 2


def test_wide_qaoa_keeps_off_the_dead_couplers_of_fez(fez):
    chords = np.random.default_rng(0).permutation(100).reshape(-1, 2).tolist()
    edges = [*([i, (i + 1) % 100] for i in range(100)), *chords]
    cost = SparsePauliOp.from_sparse_list([("ZZ", edge, 1) for edge in edges], 100)
    used = couplers(placed(qaoa_ansatz(cost), [cost], fez))
    assert max(fez.target["cz"][pair].error for pair in used) < 1


def test_a_dead_coupler_is_avoided_where_the_layout_search_leaves_it_to_qiskit(monkeypatch):
    backend, circuit = line(6, dead=[(1, 2)]), QuantumCircuit(3)
    circuit.cx([0, 1], [1, 2])

    def unlucky(*arguments, **options):
        return transpile(
            *arguments, **options, initial_layout=None if "target" in options else [0, 1, 2]
        )

    monkeypatch.setattr(placement, "transpile", unlucky)
    assert (1, 2) not in couplers(placed(circuit, ["ZZZ"], backend))


@pytest.mark.parametrize("transpiled", [False, True])
def test_a_dead_coupler_that_cannot_be_avoided_is_refused_unless_allowed(transpiled):
    backend, circuit = line(3, dead=[(1, 2)]), real_amplitudes(3, reps=1)
    circuit = transpile(circuit, backend) if transpiled else circuit
    settings = {"backend": backend, "steps": 0, "shots": 10}
    with pytest.raises(fsm.InputError, match=r"\[1, 2\].*allow_uncalibrated=True"):
        fsm.minimize(circuit, "ZZZ", **settings)
    with pytest.raises(fsm.InputError, match="uncalibrated"):
        fsm.CircuitLayer(circuit, [], "ZZZ", backend=backend)
    assert abs(fsm.minimize(circuit, "ZZZ", **settings, allow_uncalibrated=True).fun) <= 1


def test_a_paid_job_is_fetched_though_no_new_one_may_run(cloud):
    cloud.kill_before_result(0)
    with pytest.raises(Killed):
        vqe(cloud, checkpoint="run")
    backend = cloud.service().backend("ibm_a")
    for figures in backend.target["sx"].values():
        figures.error = 1.0
    with pytest.raises(fsm.InputError, match="uncalibrated"):
        vqe(cloud, backend=backend, checkpoint="run")
    assert [record.state for record in fsm.read_job_records("run")] == ["done"]
