import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.render.style import figure_bytes
from qiskit_fsmetric.study.transpilation import FIGURES

MANILA = FakeManilaV2()
AWKWARD = r"_$\frac{$ <b>"
QUICK = {"pairs": 100, "samples": 50, "seed": 0}


def panel(figure, title):
    return next(axes for axes in figure.axes if axes.get_title().startswith(title))


def test_the_report_figure_shows_the_reports_numbers():
    circuit = fsm.ansatz.family("hea_ring", 3, 2)
    circuit.name = AWKWARD
    report = fsm.analyze(circuit, MANILA, **QUICK)
    figure = report.plot()
    ideal, noisy = (bars.lines[0] for bars in panel(figure, "Gradient variance").containers)
    final = report.final
    assert len(ideal.get_ydata()) == len(report.stages)
    assert noisy.get_ydata()[-1] == final.noisy_gradient_variance.mean
    losses = [bar.get_width() for bar in panel(figure, "Largest losses").patches]
    assert losses == [spot.loss for spot in final.noisy_gradient_variance.hotspots]
    numbered = {int(text.get_text()) for text in panel(figure, "Noise hotspots").texts}
    assert numbered >= set(final.wires)
    circuit_bars, haar = (patch.get_data() for patch in panel(figure, "Fidelities").patches)
    np.testing.assert_allclose(haar.values, -np.diff((1 - circuit_bars.edges) ** 7))
    assert figure_bytes(figure, "png").startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("measures", "panels"), [({}, 3), ({"measures": ()}, 1)])
def test_a_report_with_nothing_to_show_is_drawn_without_warnings(measures, panels):
    circuit = QuantumCircuit(1)
    circuit.rz(Parameter("a"), 0)
    figure = fsm.analyze(circuit, **QUICK, **measures).plot()
    figure.draw_without_rendering()
    assert len(figure.axes) == panels


def test_a_study_writes_its_figures_and_its_table_can_be_drawn_again(tmp_path):
    families = {"ring": "hea_ring", AWKWARD: fsm.ansatz.family("ttn", 2, 1)}
    sizes = {"qubits": [3, 4], "reps": [1], "levels": [1], "runs": 1, "scaling_qubits": [2, 3, 4]}
    table = fsm.run_study(tmp_path, families=families, backend=MANILA, workers=1, **sizes, **QUICK)
    assert {path.stem for path in tmp_path.glob("*.png")} == {*FIGURES, "scaling"}

    heat = fsm.plot_study(pd.read_csv(tmp_path / "results.csv"), "kl_overhead").axes[0].images[0]
    np.testing.assert_allclose(heat.get_array()[0], table.delta_kl[:2])
    assert heat.norm(0) == 0.5
    with pytest.raises(fsm.InputError, match="retained"):
        fsm.plot_study(table, "retaned")
