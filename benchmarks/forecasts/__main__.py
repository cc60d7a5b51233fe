"""Compare forecasts with full runs of `minimize` on fresh seeds.

    python -m benchmarks.forecasts run [FIRST [LAST]] [--runs 3]
    python -m benchmarks.forecasts show

Each result is appended to results.jsonl as it finishes; delete that to start anew. A full run is
the real call on a fake backend: it places the circuit anew, and simulates every shifted circuit
on every copy. Where its result fits Aer's density matrix, scheduled Aer measures that too.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target

import qiskit_fsmetric as fsm
from qiskit_fsmetric.cli.backends import read_backend
from tests.noise.reference import scheduled_aer_values

from .problems import PANEL

RESULTS = Path(__file__).with_name("results.jsonl")
FORECAST_SEED, FIRST_FRESH_SEED = 0, 1000
AER_QUBITS = 9
KEPT = "start best ground reached reached_range measured measured_range outcome limit runs damping"


def saved():
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {(row["problem"], row["run"]): row for row in map(json.loads, lines)}


def forecast(circuit, observable, backend, options):
    result = fsm.forecast(circuit, observable, backend, seed=FORECAST_SEED, **options)
    return {name: getattr(result, name) for name in KEPT.split()}


def full_run(circuit, observable, backend, options, seed):
    result = fsm.minimize(circuit, observable, backend=backend, seed=seed, **options)
    start, reached = fsm.expectation(circuit, observable, [result.initial_point, result.x]).value
    row = {"start": start, "reached": reached, "measured": result.fun}
    used = {result.circuit.find_bit(q).index for gate in result.circuit.data for q in gate.qubits}
    used |= {wire for _, wires, _ in result.observable.to_sparse_list() for wire in wires}
    if len(used) <= AER_QUBITS:
        row["aer"] = aer_value(result.circuit, result.observable, backend.target, sorted(used))
    return row


def aer_value(circuit, observable, target, wires):
    """On these wires of the device, and without readout error, which IBM's default mitigates."""
    place = {wire: index for index, wire in enumerate(wires)}
    qubits = [target.qubit_properties[wire] for wire in wires]
    part = Target(num_qubits=len(wires), dt=target.dt, qubit_properties=qubits)
    for name in {gate.name for gate in circuit.data} - {"barrier"} | {"delay", "measure"}:
        own = {on: figures for on, figures in target[name].items() if set(on) <= set(wires)}
        moved = {tuple(map(place.get, on)): figures for on, figures in own.items()}
        part.add_instruction(target.operation_from_name(name), moved)
    narrow = QuantumCircuit(len(wires))
    for gate in circuit.data:
        narrow.append(gate.operation, [place[circuit.find_bit(q).index] for q in gate.qubits])
    terms = [(label, [*map(place.get, on)], c) for label, on, c in observable.to_sparse_list()]
    operator = SparsePauliOp.from_sparse_list(terms, len(wires))
    return float(scheduled_aer_values(narrow, operator, part, [[]])[0])


def run(names, runs):
    for name in names:
        problem, done = PANEL[name], saved()
        wanted = [each for each in ["forecast", *range(runs)] if (name, each) not in done]
        if not wanted:
            continue
        options = {"budget": problem.budget, "initial_point": problem.start}
        arguments = *problem.build(), read_backend(problem.backend), options
        for each in wanted:
            began = time.process_time()
            if each == "forecast":
                row = forecast(*arguments)
            else:
                row = full_run(*arguments, FIRST_FRESH_SEED + each)
            row = {
                "problem": name,
                "run": each,
                "cpu": round(time.process_time() - began, 1),
                **row,
            }
            with RESULTS.open("a") as file:
                print(json.dumps(row), file=file)


def trains(forecast, run):
    """Whether a run went half of the way to the best value, and the device showed a gain."""
    middle = (forecast["start"] + forecast["best"]) / 2
    return run["reached"] <= middle and run["measured"] < forecast["start"]


def show():
    rows, inside, widths, false_promises = saved(), {}, {}, 0
    print(
        "| problem | outcome, limit | reached | runs | measured | runs | CPU |\n" + "|---" * 7 + "|"
    )
    for name in PANEL:
        if (said := rows.get((name, "forecast"))) is None:
            continue
        runs = [row for (own, each), row in rows.items() if own == name and each != "forecast"]
        cells = [name, f"{said['outcome']}, {said['limit']}"]
        for figure in ("reached", "measured") if said["reached"] is not None else ():
            low, high = said[f"{figure}_range"]
            cells += [f"{low:.4f} to {high:.4f}", ", ".join(f"{run[figure]:.4f}" for run in runs)]
            widths.setdefault(figure, []).append((high - low) / (said["start"] - said["best"]))
            for key in [figure, "aer"] if figure == "measured" else [figure]:
                inside.setdefault(key, []).extend(low <= r[key] <= high for r in runs if key in r)
        false_promises += said["outcome"] == "trains" and not all(trains(said, r) for r in runs)
        print(f"| {' | '.join([*cells, *[''] * (6 - len(cells))])} | {said['cpu']:.0f} s |")
    judged = {name for name, each in rows if each != "forecast"}
    print(f"\n{len(judged)} of {len(PANEL)} problems have full runs.")
    for key, hits in inside.items():
        print(f"{key}: {sum(hits)} of {len(hits)} in range.")
    for figure, shares in widths.items():
        print(f"{figure}: the median range is {np.median(shares):.0%} of start − best.")
    print(f"{false_promises} problems were said to train, and had a run that did not.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["run", "show"])
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("last", type=int, nargs="?", default=len(PANEL))
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    if given.action == "run":
        run(list(PANEL)[given.first : given.last + 1], given.runs)
    show()
