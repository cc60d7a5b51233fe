"""A Sculpture fitted on a family of problems."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import SparsePauliOp, Statevector

import qiskit_fsmetric as fsm

FIELDS = np.linspace(0.3, 2, 24)[:, None]
PAIR = real_amplitudes(2, reps=1)


def ising(x):
    return SparsePauliOp(["ZZ", "XI", "IX"], [-1, -x[0], -x[0]])


@pytest.fixture(scope="module")
def model():
    fitted = fsm.Sculpture(PAIR, seed=0)
    fitted.fit(FIELDS, observable=ising, steps=150)
    return fitted


@pytest.mark.parametrize("field", [0.45, 1.0, 1.9])
def test_a_new_member_starts_near_its_ground_state(model, field):
    start = fsm.SculptureBinding(model, [field])(PAIR).assign_parameters(np.zeros(4))
    energy = Statevector(start).expectation_value(ising([field])).real
    assert energy == pytest.approx(-np.sqrt(1 + 4 * field**2), abs=0.01)


def test_the_model_of_a_family_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    loaded = fsm.Sculpture.load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.values(FIELDS), model.values(FIELDS))
    assert loaded.history.settings == model.history.settings
    np.testing.assert_array_equal(loaded.history.to_frame().energy, model.history.energy)
    assert loaded.evaluate(FIELDS[:2]).log_kappa.shape == (2,)
    assert loaded.history.plot().axes[1].get_ylabel() == "energy"


def test_the_features_can_be_inputs_too_at_any_width_and_in_any_units():
    x, weight, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(40)
    circuit.ry(x, range(40))
    circuit.ry(weight, range(40))

    def tilted(row):
        terms = [(p, [q], -1e-7 * c) for q in range(40) for p, c in (("Z", 1), ("X", row[0]))]
        return SparsePauliOp.from_sparse_list(terms, 40)

    model = fsm.Sculpture(circuit, [x], scaling=None, seed=0)
    model.fit(FIELDS, observable=tilted, conditioning_weight=0, steps=200, meta_scale=0.5)
    np.testing.assert_allclose(
        np.cos(model.values(FIELDS).sum(1) - np.arctan(FIELDS[:, 0])), 1, atol=2e-3
    )


def test_the_second_term_lowers_log_kappa():
    found = []
    for weight in (0, 0.05):
        model = fsm.Sculpture(real_amplitudes(3, reps=1), seed=0)
        model.fit(
            FIELDS,
            observable=lambda x: ising(x) ^ SparsePauliOp("I"),
            conditioning_weight=weight,
            steps=60,
        )
        found.append(np.median(model.evaluate(FIELDS).log_kappa))
    assert found[1] < found[0]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FIELDS, {"observable": None}, "inputs is empty"),
        (FIELDS[:, 0], {}, r"\(rows, features\)"),
        (FIELDS, {"observable": "ZZ"}, "must be a function"),
        (FIELDS, {"observable": lambda x: None}, "no observable for row 0"),
        (FIELDS, {"observable": lambda x: "Z" * (2 + (x[0] > 0.3))}, "Row 1: .* 3 qubits"),
        (FIELDS, {"observable": lambda x: "II"}, "constant"),
        (FIELDS, {"conditioning_weight": -1}, "0 or more"),
        (FIELDS, {"objective": "block-diag"}, "objective"),
    ],
)
def test_bad_families_are_refused_and_leave_no_model(data, options, message):
    model = fsm.Sculpture(PAIR)
    with pytest.raises(fsm.InputError, match=message):
        model.fit(data, **{"observable": ising, **options})
    with pytest.raises(fsm.InputError, match="not fitted"):
        model.values([1.0])
