"""Declared rewrites, reasons for skips, the table of measures, and what reports store."""

import dataclasses
import json

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.transpiler import PassManager, TransformationPass

import qiskit_fsmetric as fsm
from qiskit_fsmetric.report.storage import RECORDS
from qiskit_fsmetric.transpiler.options import SETTING_NAMES, SettingKeywords

A, B = Parameter("a"), Parameter("b")


class Edit(TransformationPass):
    def __init__(self, edit, rewrite):
        super().__init__()
        self.edit, self.rewrite = edit, rewrite

    def run(self, dag):
        self.property_set["fsmetric_rewrite"] = self.rewrite
        return circuit_to_dag(self.edit(dag_to_circuit(dag)))


def report_of(edit, rewrite, **settings):
    circuit = QuantumCircuit(2)
    circuit.ry(A, 0)
    circuit.ry(B, 1)
    manager = fsm.instrument(PassManager(Edit(edit, rewrite)), measures=(), seed=0, **settings)
    return fsm.Report.from_circuit(manager.run(circuit))


def drop_last(circuit):
    del circuit.data[-1]
    return circuit


def test_a_pass_is_held_to_the_binding_that_it_declares():
    declared = fsm.Rewrite("pinning", fixed={"b": 0.4})
    honest = report_of(lambda circuit: circuit.assign_parameters({B: 0.4}), declared)
    honest.assert_unchanged()
    assert "what pinning changed on purpose" in honest.verdict
    assert report_of(lambda circuit: circuit.assign_parameters({B: 0.5}), declared).final.changed


def test_a_pass_that_keeps_a_value_is_held_to_that_value():
    declared = fsm.Rewrite("light cone", keeps="value")
    assert report_of(drop_last, declared, observable="IZ").final.changed is False
    assert report_of(drop_last, declared, observable="ZZ").final.changed is True
    assert report_of(drop_last, None, observable="IZ").final.changed is True


def test_a_skip_carries_its_cause_through_storage():
    circuit = fsm.analyze(fsm.ansatz.hea_ring(3, 1), work_limit=1, measures="conditioning").circuit
    circuit.metadata = json.loads(json.dumps(circuit.metadata))
    assert fsm.Report.from_circuit(circuit).final.skipped["conditioning"].cause == "work"
    wide = fsm.analyze(fsm.ansatz.hea_ring(30, 1), measures="expressibility")
    assert wide.final.skipped["expressibility"].cause == "limit"
    assert "work_limit" not in wide.verdict


def test_reports_offer_the_entangling_capability():
    ring = fsm.ansatz.hea_ring(3, 1)
    report = fsm.analyze(ring, measures="entangling_capability", seed=0)
    assert report.final.entangling_capability == fsm.entangling_capability(ring, seed=0)
    assert "entanglement" in str(report)
    assert "The same at every stage: entanglement" in report._repr_html_()


@pytest.mark.parametrize("tag", RECORDS)
def test_every_field_of_a_record_is_stored(tag):
    kind = RECORDS[tag]
    assert set(kind.stored_fields.split()) == {field.name for field in dataclasses.fields(kind)}


def test_the_keywords_that_editors_see_are_the_settings():
    assert tuple(SettingKeywords.__annotations__) == SETTING_NAMES


def test_two_declarations_in_one_stage_are_both_followed():
    circuit = QuantumCircuit(2)
    for qubit, angle in ((0, A), (1, B), (0, C := Parameter("c"))):
        circuit.ry(angle, qubit)
    first = fsm.Rewrite("pinning", fixed={"c": 0.4}, steps=("fixed c",))
    second = fsm.Rewrite("tidying", steps=("found nothing",))
    passes = [Edit(first.apply, first), Edit(QuantumCircuit.copy, second)]
    manager = fsm.instrument(PassManager(passes), measures="conditioning", seed=0)
    report = fsm.Report.from_circuit(manager.run(circuit), parameters=[C])
    report.assert_unchanged()
    assert "Done by pinning and tidying: fixed c; found nothing." in report.verdict
    assert report.first.conditioning.redundant
    assert not report.final.conditioning.redundant
