"""Predict public runs of a QAOA circuit on IBM's devices from the fake backends' calibrations.

python benchmarks/hardware_runs.py [figure.png]

The runs are from the Metriq benchmark data (Unitary Foundation and contributors, CC BY 4.0).
Nothing is fitted to them.
"""

import json
import sys
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime import fake_provider

import qiskit_fsmetric as fsm
from qiskit_fsmetric.render.style import GREY, new_figure, save_figure, series_style

DATA = json.loads((Path(__file__).parents[1] / "tests/data/metriq_qaoa.json").read_text())
TOLERANCE = 1e-3


def problem(qubits):
    """The circuit, and the approximation ratio less the 1/2 of random guessing."""
    weights, circuit = DATA["weights"][: qubits - 1], QuantumCircuit(qubits)
    circuit.h(range(qubits))
    for layer in range(1, 11):
        for i in [*range(0, qubits - 1, 2), *range(1, qubits - 1, 2)]:
            circuit.rzz(2 * 0.06 * layer * weights[i], i, i + 1)
        circuit.rx(-2 * 0.03 * (11 - layer), range(qubits))
    circuit.measure_all()
    terms = [("ZZ", [i, i + 1], -weight / (2 * sum(weights))) for i, weight in enumerate(weights)]
    return circuit, SparsePauliOp.from_sparse_list(terms, qubits)


def predictions():
    """Each run, with its measured and its predicted loss, −ln(signal / ideal signal)."""
    problems = {qubits: problem(qubits) for qubits in {run["qubits"] for run in DATA["runs"]}}
    ideals = {n: fsm.expectation(*problems[n], tolerance=TOLERANCE / 10).value for n in problems}
    print("Ideal ratios:", ", ".join(f"{0.5 + v:.4f} on {n} qubits" for n, v in ideals.items()))
    print("| device | qubits | measured | predicted | measured loss / predicted loss |")
    for run in DATA["runs"]:
        name, qubits = run["device"].removeprefix("ibm_").title(), run["qubits"]
        backend, (circuit, signal) = getattr(fake_provider, f"Fake{name}")(), problems[qubits]
        placed = transpile(circuit, backend, optimization_level=2, seed_transpiler=0)
        noisy = fsm.expectation(placed, signal, noise=backend, tolerance=TOLERANCE)
        measured, predicted = -np.log([run["measured_ratio"] - 0.5, noisy.value] / ideals[qubits])
        print(
            f"| {name} | {qubits} | {run['measured_ratio']:.3f} | {0.5 + noisy.value:.3f} ± "
            f"{noisy.error:.4f} | {measured / predicted:.2f} |",
            flush=True,
        )
        yield name, qubits, measured, predicted


def plot(rows, path):
    figure, ((axes,),) = new_figure(panel=(6.4, 4.4))
    ends = np.array([0.05, 0.8])
    axes.fill_between(ends, ends / 2, ends * 2, color="#EEEEEE", label="a factor of two")
    axes.plot(ends, ends, color=GREY, linewidth=1)
    names = list(dict.fromkeys(name for name, *_ in rows))
    for name, qubits, measured, predicted in rows:
        small = qubits == 10
        fill = {"label": name} if small else {"markerfacecolor": "none"}
        axes.plot(predicted, measured, linestyle="", **series_style(names.index(name)), **fill)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, aspect="equal")
    axes.set(xlabel="predicted loss", ylabel="measured loss")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([0.05, 0.1, 0.2, 0.4, 0.8], ["0.05", "0.1", "0.2", "0.4", "0.8"])
    axes.minorticks_off()
    axes.set_title("Filled: 10 qubits. Open: 50 qubits. Data: Metriq, CC BY 4.0.", fontsize=9)
    figure.legend(loc="outside right center", frameon=False)
    save_figure(figure, path)


if __name__ == "__main__":
    rows = list(predictions())
    ratios = np.array([measured / predicted for *_, measured, predicted in rows])
    print(
        f"Median {np.median(ratios):.2f}, from {ratios.min():.2f} to {ratios.max():.2f}; "
        f"{(abs(np.log2(ratios)) <= 1).sum()} of {len(ratios)} within a factor of two."
    )
    if len(sys.argv) > 1:
        plot(rows, sys.argv[1])
