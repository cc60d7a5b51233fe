"""The figure and the page lead with the verdict, and draw only what changed."""

import numpy as np
from qiskit.transpiler import PassManager, TransformationPass

import qiskit_fsmetric as fsm
from qiskit_fsmetric.report import DeviceMap
from qiskit_fsmetric.report.device_map import qubit_places


def words(figure):
    return " ".join(text.get_text() for text in figure.subfigs[0].texts)


def test_they_lead_with_the_verdict_and_say_what_was_skipped():
    report = fsm.analyze(fsm.ansatz.family("mps_brick", 30, 1), conditioning_samples=1, seed=0)
    figure, page = report.plot(), report._repr_html_()
    assert [axes.get_title().split(" (")[0] for axes in figure.axes] == ["Size", "Metric spectrum"]
    for text in ("kept the logical state", "The same at every stage: log κ", "Skipped expressib"):
        assert text in words(figure)
        assert page.index(text) < page.index("<table>")


def test_a_measure_is_drawn_by_stage_once_a_pass_has_changed_it():
    class Cut(TransformationPass):
        def run(self, dag):
            dag.remove_all_ops_named("cx")
            return dag

    probed = fsm.instrument(PassManager(Cut()), every_pass=True, measures="entangling_capability")
    figure = fsm.Report.from_circuit(probed.run(fsm.ansatz.hea_ring(3, 1))).plot()
    assert figure.subfigs[0].texts[2].get_text().startswith("The pass Cut changed the circuit")
    assert figure.axes[1].get_title() == "Entangling capability"


def test_a_large_device_is_not_drawn_folded(fez):
    couplers = tuple({tuple(sorted(pair)) for pair in fez.coupling_map})
    places = qubit_places(DeviceMap(None, fez.num_qubits, couplers))
    gaps = np.linalg.norm(places[:, None] - places, axis=-1)
    typical = np.median([gaps[pair] for pair in couplers])
    assert gaps[np.triu_indices(len(places), 1)].min() > 0.5 * typical
