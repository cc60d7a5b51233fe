"""The density matrix against Aer, the noisy geometry's time, and what mitigation buys.

python benchmarks/noisy_states.py [aer | geometry | mitigation]
"""

import sys
import time

import numpy as np
from qiskit import transpile
from qiskit.circuit.library import efficient_su2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import CouplingMap, PassManager
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2

import qiskit_fsmetric as fsm
from qiskit_fsmetric._noise import mitigated, noise_source


def chain(label, width):
    terms = [(label, range(k, k + len(label)), 1.0) for k in range(width - len(label) + 1)]
    return SparsePauliOp.from_sparse_list(terms, width)


def timed(function, *arguments, **settings):
    """The result, and the shorter time of two calls, so that nothing is timed as it loads."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        result = function(*arguments, **settings)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def aer_values(simulator, circuit, rows):
    binds = [dict(zip(circuit.parameters, rows.T.tolist(), strict=True))]
    result = simulator.run(circuit, parameter_binds=binds, shots=1).result()
    return np.array([result.data(k)["expectation_value"] for k in range(len(rows))])


def aer():
    """Aer's time leaves out its scheduling and noise model. Ours is the whole call."""
    print("| qubits | rows | Aer, a row | here, a row | ratio | with gradient | difference |")
    for width, count in ((2, 1000), (5, 400), (8, 64), (10, 8)):
        backend = GenericBackendV2(width, coupling_map=CouplingMap.from_line(width), seed=0)
        logical = efficient_su2(width, reps=3, entanglement="pairwise")
        circuit = transpile(logical, backend, initial_layout=range(width), seed_transpiler=0)
        observable = chain("ZZ", width) + chain("X", width)
        rows = np.random.default_rng(0).uniform(-np.pi, np.pi, (count, circuit.num_parameters))
        passes = [ALAPScheduleAnalysis(target=backend.target), PadDelay(target=backend.target)]
        scheduled = PassManager(passes).run(circuit)
        scheduled.save_expectation_value(observable, scheduled.qubits)
        simulator = AerSimulator(
            method="density_matrix",
            noise_model=NoiseModel.from_backend(backend),
            max_parallel_experiments=0,
        )
        settings = {"noise": noise_source(backend).without_readout(), "method": "density-matrix"}
        expected, theirs = timed(aer_values, simulator, scheduled, rows)
        found, ours = timed(fsm.expectation, circuit, observable, rows, **settings)
        _, both = timed(fsm.expectation, circuit, observable, rows, gradient=True, **settings)
        print(
            f"| {width} | {count:,} | {1e3 * theirs / count:,.1f} ms | {1e3 * ours / count:.2g} ms "
            f"| {theirs / ours:.0f} | {1e3 * both / count:.2g} ms "
            f"| {np.abs(found.value - expected).max():.0e} |",
            flush=True,
        )


def geometry():
    backend, logical = FakeFez(), efficient_su2(8, reps=2, entanglement="pairwise")
    circuit = transpile(logical, backend, seed_transpiler=0)
    for measure in (fsm.conditioning, fsm.expressibility):
        print(f"{measure.__name__}: {timed(measure, circuit, noise=backend, seed=0)[1]:.1f} s")


def mitigation():
    backend, logical, observable = FakeManilaV2(), fsm.ansatz.hea_ring(5, reps=2), chain("ZZ", 5)
    circuit = transpile(logical, backend, seed_transpiler=0)
    terms = observable.apply_layout(circuit.layout)
    row = np.random.default_rng(0).uniform(-0.3, 0.3, circuit.num_parameters)
    print(f"Ideal: {fsm.expectation(logical, observable, row).value:.3f}")
    print("| options | mean | standard error at 4,096 shots | shots billed |")
    for name, options in {
        "resilience_level=0": {"resilience_level": 0},
        "default": {},
        "gates twirled": {"twirling": {"enable_gates": True}},
        "resilience_level=2": {"resilience_level": 2},
        "PEC": {"resilience": {"pec_mitigation": True}},
        "PEC, max_overhead=4": {"resilience": {"pec_mitigation": True, "pec": {"max_overhead": 4}}},
    }.items():
        run = mitigated(circuit, noise_source(backend), options)
        settings = {"observable_layout": "physical", "tolerance": 0}
        means = np.array(
            [
                [fsm.expectation(circuit, term, row, noise=s, **settings).value for term in terms]
                for s in run.sources
            ]
        )
        values, variances = run.combine(means, run.variances(means, terms.paulis, 4096))
        error = np.sqrt(variances.sum())
        print(f"| {name} | {values.sum():.3f} | {error:.3f} | × {run.shot_factor:.3g} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (aer, geometry, mitigation)}
    for name in sys.argv[1:] or parts:
        parts[name]()
