"""Relaxation towards |0⟩, against Aer's own reading of a backend."""

from collections import defaultdict

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import InstructionProperties

from qiskit_fsmetric._ir import anticommute, multiply
from qiskit_fsmetric._noise import circuit_channels, lower_with_noise, noise_source, uncalibrated
from tests.noise.reference import line_device, scheduled_aer_values


def walked_back(circuit, observable, source, row):
    """⟨O⟩ from nothing but the contract of Sites."""
    program, sites = lower_with_noise(circuit, circuit_channels(circuit, source, relaxation=True))
    angles, pole_codes = program.angles.evaluate(row[None])[0], sites.pole_codes()
    terms = program.pull_back(observable)

    def merged(terms):
        sums = defaultdict(float)
        for (x, z, phase), weight in terms:
            sums[x, z, phase & 1] += weight * (1 - (phase & 2))
        return list(sums.items())

    for position in range(len(angles), -1, -1):
        for site in np.flatnonzero(sites.positions == position)[::-1]:
            probes, earlier, terms = sites.probes[site], terms, []
            for string, weight in earlier:
                code = sum(anticommute(string, probe) << k for k, probe in enumerate(probes))
                terms.append((string, weight * sites.fidelities[site, code]))
                if sites.drifts[site] and code == pole_codes[site]:
                    terms.append((multiply(string, sites.poles[site]), weight * sites.drifts[site]))
            terms = merged(terms)
        if position:
            axis, angle = program.paulis[position - 1], angles[position - 1]
            turned = [(s, w) for s, w in terms if anticommute(s, axis)]
            terms = [(s, w * np.cos(angle) if anticommute(s, axis) else w) for s, w in terms]
            terms = merged(terms + [(multiply(axis, s, 1), w * np.sin(angle)) for s, w in turned])
    return sum(weight * (1 - (phase & 2)) for (x, _, phase), weight in terms if not x)


@pytest.mark.parametrize("kind", ["cz", "ecr", "fractional"])
def test_sites_give_the_values_of_scheduled_aer(kind):
    target = line_device(3, kind)
    circuit = transpile(
        efficient_su2(3, reps=1, entanglement="full"),
        target=target,
        optimization_level=3,
        seed_transpiler=0,
    )
    observable = SparsePauliOp(["ZZI", "IXY", "ZIZ", "IIZ"], [1, 0.5, -0.7, 0.3])
    rows = np.random.default_rng(0).uniform(-1, 1, (2, 12)) * [[0.3], [3]]
    source = noise_source(target).without_readout()
    found = [walked_back(circuit, observable, source, row) for row in rows]
    np.testing.assert_allclose(found, scheduled_aer_values(circuit, observable, target, rows))


@pytest.mark.parametrize("letter", "XYZ")
def test_uneven_readout_biases_whichever_pauli_is_measured(letter):
    class Uneven(InstructionProperties):
        prob_meas1_prep0, prob_meas0_prep1 = 0.02, 0.1

    target = line_device(2, strength=0)
    target.update_instruction_properties("measure", (0,), Uneven(1e-6, 0.06))
    circuit = QuantumCircuit(2)
    circuit.sx(0)
    source, observable, row = noise_source(target), SparsePauliOp("I" + letter), np.zeros(0)
    ideal = -1 if letter == "Y" else 0
    assert walked_back(circuit, observable, source, row) == pytest.approx(0.88 * ideal + 0.08)
    assert walked_back(circuit, observable, source.twirled(), row) == pytest.approx(0.88 * ideal)


@pytest.mark.parametrize("factor", [0, 1, 2.5])
def test_scaled_relaxation_is_a_longer_wait_and_twirling_stops_its_drift(factor):
    target = line_device(2)
    target.update_instruction_properties("x", (0,), InstructionProperties())
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.delay(9, 0, unit="us")
    kept = np.exp(-factor * 9e-6 / target.qubit_properties[0].t1)
    source = noise_source(target).without_readout().scaled(factor)
    assert noise_source(source) is source
    for noise, value in ((source, 1 - 2 * kept), (source.twirled(), -kept)):
        assert walked_back(circuit, SparsePauliOp("IZ"), noise, np.zeros(0)) == pytest.approx(value)


def test_only_the_uncalibrated_places_that_have_gates_are_named():
    target = line_device(4, dead=(1, 2))
    circuit = QuantumCircuit(4)
    circuit.cz(0, 1)
    circuit.h(2)
    assert uncalibrated(circuit, target) == ()
    circuit.cz(1, 2)
    assert uncalibrated(circuit, target) == ((1, 2),)
    routed = QuantumCircuit(4)
    routed.swap([2, 0, 0], [1, 1, 3])
    assert uncalibrated(routed, target) == ((1, 2),)
