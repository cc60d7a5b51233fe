"""No optimiser, with its default options, ends worse than a good start."""

import numpy as np
import pytest

import qiskit_fsmetric as fsm
from tests.examples import ANSATZ, ISING, ISING_GROUND, reference_values
from tests.molecules import MOLECULES, uccsd

OPTIMIZERS = ["adam", "spsa", "natural-gradient"]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(("name", "start"), [("LiH", "small"), ("LiH", "zeros"), ("H2", "small")])
def test_twenty_sampled_steps_improve_on_hartree_fock(name, start, optimizer):
    circuit, hamiltonian = uccsd(name)
    settings = {"optimizer": optimizer, "initial_point": start, "steps": 20, "shots": 1024}
    ends = [fsm.minimize(circuit, hamiltonian, **settings, seed=seed).x for seed in range(2)]
    energies = fsm.ExactEstimator().run([(circuit, hamiltonian, ends)]).result()[0].data.evs
    assert energies.max() < MOLECULES[name]["hartree_fock"]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_start_near_the_minimum_is_not_left_at_any_scale(optimizer, scale):
    best = fsm.minimize(ANSATZ, ISING, optimizer="bfgs", seed=0).x
    for seed in range(4):
        start = best + 0.01 * np.random.default_rng(seed).normal(size=4)
        settings = {"optimizer": optimizer, "initial_point": start, "steps": 15, "seed": seed}
        result = fsm.minimize(ANSATZ, scale * ISING, **settings)
        first, last = result.history[[0, -1]] / scale - ISING_GROUND
        # The bias of SPSA's differences over a distance of 0.2 sets a floor.
        assert last < (1e-3 if optimizer == "spsa" else first)
        assert result.fun <= result.history[0]


def test_a_run_that_ends_above_its_start_returns_the_start():
    circuit, hamiltonian = uccsd("H2")
    settings = {"initial_point": "zeros", "steps": 1, "options": {"learning_rate": 1.0}}
    for shots in (None, 1000):
        result = fsm.minimize(circuit, hamiltonian, **settings, shots=shots, seed=0)
        assert (result.x.any(), result.success) == (False, False)
        assert result.fun == result.history[0] < result.history[1]
        exact = reference_values(circuit.decompose(), [hamiltonian], result.x)[0]
        assert exact == pytest.approx(MOLECULES["H2"]["hartree_fock"])
