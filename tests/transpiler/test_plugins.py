import functools
import json
import subprocess
import sys

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import efficient_su2
from qiskit.transpiler import CouplingMap, generate_preset_pass_manager
from qiskit.utils import should_run_in_parallel
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2, FakeSherbrooke

import qiskit_fsmetric as fsm

STAGES = ["init", "layout", "routing", "translation", "optimization", "scheduling"]
RING = fsm.ansatz.hea_ring(5, 2)


@functools.cache
def device(kind):
    return kind()


def assert_same(circuit, plain):
    assert circuit == plain
    assert circuit.layout == plain.layout


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("kind", [FakeFez, FakeSherbrooke])
def test_measuring_does_not_change_the_output(kind, level):
    options = {"backend": device(kind), "optimization_level": level, "seed_transpiler": 7}
    plain = transpile(RING, **options)
    with fsm.settings(measures=()):
        for stage in STAGES:
            alone = transpile(RING, **options, **{f"{stage}_method": "fsmetric"})
            assert_same(alone, plain)
            assert fsm.Report.from_circuit(alone).stages[stage].changed is False
        outputs = [
            transpile(RING, **options, **fsm.ALL_STAGES),
            transpile(RING, **options, **{f"{stage}_method": "fsmetric" for stage in STAGES}),
            fsm.instrument(generate_preset_pass_manager(**options)).run(RING),
        ]
    for circuit in outputs:
        assert_same(circuit, plain)
        report = fsm.Report.from_circuit(circuit)
        assert list(report.stages) == ["logical", *STAGES]
        report.assert_unchanged()
    assert RING.metadata == {}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"init_method": "fsmetric", "layout_method": "fsmetric"}, {"optimization_level": 3}),
        ({"layout_method": "fsmetric"}, {"routing_method": "basic"}),
        ({"routing_method": "fsmetric"}, {"layout_method": "dense"}),
        (fsm.ALL_STAGES, {"initial_layout": [4, 3, 2, 1, 0]}),
        (fsm.ALL_STAGES, {"translation_method": "ibm_dynamic_circuits"}),
        (fsm.ALL_STAGES, {"scheduling_method": "asap"}),
    ],
)
def test_other_methods_keep_their_effect(ours, theirs):
    options = {"backend": device(FakeFez), "seed_transpiler": 3, **theirs}
    with fsm.settings(measures=()):
        assert_same(transpile(RING, **options, **ours), transpile(RING, **options))


def test_all_stages_measures_the_users_schedule():
    backend = device(FakeManilaV2)
    with fsm.settings(measures="noisy_gradient_variance", seed=0, samples=4096):
        isa = transpile(RING, backend, scheduling_method="asap", **fsm.ALL_STAGES)
    report = fsm.Report.from_circuit(isa)
    direct = fsm.gradient_variance(isa, noise=backend, seed=0, samples=4096)
    assert report.final.name == "scheduling"
    assert report.final.noisy_gradient_variance.retained == pytest.approx(direct.retained)


@pytest.mark.parametrize("coupling_map", [None, CouplingMap.from_line(3)])
def test_clifford_t_pipeline(coupling_map):
    circuit = QuantumCircuit(3)
    circuit.h([0, 1])
    circuit.ccx(0, 1, 2)
    options = {"basis_gates": ["cx", "h", "s", "t", "tdg"], "seed_transpiler": 1}
    options["coupling_map"] = coupling_map
    measured = transpile(circuit, **options, **fsm.ALL_STAGES)
    assert_same(measured, transpile(circuit, **options))
    fsm.Report.from_circuit(measured).assert_unchanged()
    with pytest.raises(fsm.InputError, match="Clifford"):
        transpile(circuit, **options, translation_method="fsmetric")


def test_a_late_plugin_does_not_vouch_for_the_logical_state():
    with fsm.settings(measures=()):
        isa = transpile(RING, device(FakeManilaV2), optimization_method="fsmetric")
    report = fsm.Report.from_circuit(isa)
    assert report.first_change is None
    with pytest.raises(fsm.StateChangedError, match="logical circuit was not seen"):
        report.assert_unchanged()


def test_settings_nest_and_end():
    with fsm.settings(seed=1, pairs=50), fsm.settings(pairs=60) as inner:
        manager = generate_preset_pass_manager(1, **fsm.ALL_STAGES)
    assert (inner.seed, inner.pairs) == (1, 60)
    with fsm.settings() as after:
        assert after.seed is None
    report = fsm.Report.from_circuit(manager.run(RING))
    assert (report.seed, len(report.final.expressibility.fidelities)) == (1, 60)


@pytest.mark.parametrize(
    "bad", [{"sed": 1}, {"seed": -1}, {"pairs": 0}, {"measures": ["kl"]}, {"noise": "fez"}]
)
def test_bad_settings(bad):
    with pytest.raises(fsm.InputError, match=next(iter(bad)).rstrip("s")), fsm.settings(**bad):
        pass


def test_each_circuit_of_a_list_has_its_own_report():
    circuits = [RING, efficient_su2(3, reps=1)]
    with fsm.settings(seed=2, pairs=100, samples=100):
        manager = generate_preset_pass_manager(
            1, device(FakeManilaV2), seed_transpiler=0, **fsm.ALL_STAGES
        )
    serial = manager.run(circuits, num_processes=1)
    with should_run_in_parallel.override(True):
        parallel = manager.run(circuits, num_processes=2)
    for logical, one, other in zip(circuits, serial, parallel, strict=True):
        report = fsm.Report.from_circuit(one)
        assert (report.num_qubits, len(report.stages)) == (logical.num_qubits, 7)
        assert not report.final.skipped
        assert str(fsm.Report.from_circuit(other)) == str(report)


def test_a_plain_transpile_loads_only_the_plugin_module():
    script = (
        "import json, sys, qiskit; qiskit.transpile(qiskit.QuantumCircuit(1));"
        "print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert not {"numba", "torch", "matplotlib"} & set(modules)
    assert {name for name in modules if name.startswith("qiskit_fsmetric.")} == {
        "qiskit_fsmetric.transpiler",
        "qiskit_fsmetric.transpiler.plugins",
    }
