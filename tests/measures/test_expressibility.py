import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2

import qiskit_fsmetric as fsm
from qiskit_fsmetric.measures.haar import auto_bins, divergence, haar_floor
from qiskit_fsmetric.measures.sampling import Sampler
from tests import reference

PUBLISHED = json.loads((Path(__file__).parents[1] / "data/sim2019.json").read_text())["circuits"]


def product_circuit(num_qubits):
    circuit = QuantumCircuit(num_qubits)
    for qubit, angle in enumerate(ParameterVector("t", num_qubits)):
        circuit.ry(angle, qubit)
    return circuit


@pytest.mark.parametrize("number", PUBLISHED)
def test_the_circuits_of_sim_et_al(number):
    entry, circuit = PUBLISHED[number], QuantumCircuit(4)
    for position, (name, *qubits) in enumerate(entry["once"] + entry["layer"]):
        angle = [Parameter(f"t{position}")] if "r" in name else []
        getattr(circuit, name)(*angle, *qubits)
    mean = np.mean([fsm.expressibility(circuit, seed=seed).kl for seed in range(8)])
    assert mean == pytest.approx(entry["kl"], abs=4.5 * entry["kl_sd"] + 0.002)
    entangling = fsm.entangling_capability(circuit, seed=0)
    assert entangling.mean == pytest.approx(
        entry["meyer_wallach"], abs=4 * entangling.stderr + 0.01
    )


def test_fidelities_match_statevector_and_share_the_inputs():
    circuit = reference.random_circuit(3, 15, np.random.default_rng(0))
    found = fsm.expressibility(circuit, pairs=11, wrt=circuit.parameters[1:], seed=4)
    sampler = Sampler(circuit.parameters, None, 4)
    first, second = sampler.rows(0, 11), sampler.rows(0, 11, stream=1)
    second[:, 0] = first[:, 0]
    states = [[reference.state(circuit, row) for row in rows] for rows in (first, second)]
    np.testing.assert_allclose(found.fidelities, abs(np.vecdot(*states)) ** 2, atol=1e-12)


def test_haar_mass_does_not_underflow():
    circuit = QuantumCircuit(8)
    circuit.rz(Parameter("a"), 0)
    assert fsm.expressibility(circuit, bins=75).kl == pytest.approx(255 * np.log(75))


def test_a_wide_product_state_gets_a_bound_not_a_zero():
    # Fidelities in closed form, so that many runs are cheap.
    angles = np.random.default_rng(0).uniform(0, np.pi, (40, 5000, 16))
    runs = [divergence(run, auto_bins(16), 16) for run in np.prod(np.cos(angles) ** 2, axis=2)]
    assert 1.6 < np.mean([run.kl for run in runs]) < 2.6
    assert all(1 < run.lower_bound < 2.1 for run in runs if run.stderr is None)
    assert sum(run.stderr is None for run in runs) >= 38
    found = fsm.expressibility(product_circuit(16), seed=0)
    assert found.kl > found.lower_bound > 1


@pytest.mark.parametrize(("num_qubits", "bins"), [(1, 75), (4, 75), (9, 2400), (9, 75), (3, 10**6)])
def test_floor_and_error_bar_on_haar_fidelities(num_qubits, bins):
    fidelities = np.random.default_rng(1).beta(1, 2**num_qubits - 1, (200, 2000))
    runs = [divergence(run, bins, num_qubits) for run in fidelities]
    values = np.array([run.kl for run in runs])
    assert haar_floor(2000, bins, num_qubits) == pytest.approx(values.mean(), abs=values.std() / 3)
    if bins < 10**6:
        spreads = [run.stderr - run.bias / 2 for run in runs]
        assert np.mean(spreads) == pytest.approx(values.std(), rel=0.35)


@pytest.mark.parametrize("pairs", [25, 200, 5000])
@pytest.mark.parametrize("power", [511, 300, 128])
def test_two_error_bars_cover_the_true_divergence(pairs, power):
    # Fidelities of Haar states in a smaller space, whose bins have known masses.
    bins = auto_bins(9)
    own, haar = (-np.diff((1 - np.arange(bins // 4) / bins) ** each) for each in (power, 511))
    truth = own @ np.log(own / haar)
    fidelities = np.random.default_rng(0).beta(1, power, (200, pairs))
    runs = [divergence(run, bins, 9) for run in fidelities]
    held = [
        run.lower_bound <= truth if run.stderr is None else abs(run.kl - truth) <= 2 * run.stderr
        for run in runs
    ]
    assert np.mean(held) >= 0.9


def test_error_bar_matches_the_spread_and_frame_potentials_their_closed_form():
    runs = [fsm.expressibility(product_circuit(3), pairs=2000, seed=seed) for seed in range(60)]
    spread = np.std([run.kl for run in runs])
    assert np.mean([run.stderr - run.bias / 2 for run in runs]) == pytest.approx(spread, rel=0.3)
    moments = np.mean([run.frame_potentials for run in runs], axis=0)
    np.testing.assert_allclose(moments, np.array([1 / 2, 3 / 8, 5 / 16, 35 / 128]) ** 3, rtol=0.04)


def test_two_qubits_on_a_large_device(sherbrooke):
    circuit = efficient_su2(2)
    isa = transpile(circuit, sherbrooke, seed_transpiler=0)
    logical, physical = (fsm.expressibility(c, seed=1) for c in (circuit, isa))
    np.testing.assert_allclose(physical.fidelities, logical.fidelities, atol=1e-12)
    assert physical.kl == pytest.approx(logical.kl)


@pytest.mark.parametrize(
    "options", [{"pairs": 0}, {"pairs": 2.5}, {"pairs": 10**400}, {"bins": "Auto"}, {"seed": -1}]
)
def test_bad_counts(options):
    with pytest.raises(fsm.InputError, match=next(iter(options))):
        fsm.expressibility(product_circuit(1), **options)
