"""Each test fails when an internal of Qiskit or the runtime that we rely on moves."""

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.converters import circuit_to_dag
from qiskit.passmanager import PropertySet
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import AnalysisPass, PassManager, PassManagerConfig
from qiskit.transpiler.passes import Size
from qiskit_ibm_runtime import EstimatorOptions, EstimatorV2

from qiskit_fsmetric import _compat
from qiskit_fsmetric._billing import billed_shots


def test_an_expression_is_read_in_postfix_order():
    a = Parameter("a")
    assert list(_compat.postfix((a**3).sin())) == [([a, 3], "__pow__"), ([], "sin")]


def test_equal_passes_both_run_and_take_arrays():
    class Count(AnalysisPass, metaclass=_compat.NeverEqual):
        def __init__(self, array):
            super().__init__()

        def run(self, dag):
            self.property_set["runs"] = (self.property_set["runs"] or 0) + 1

    manager = PassManager([Count(np.zeros(3)), Count(np.zeros(3))])
    manager.run(QuantumCircuit(1))
    assert manager.property_set["runs"] == 2


def test_a_transpilation_continues_with_its_properties():
    dag = circuit_to_dag(QuantumCircuit(1))
    _, properties = _compat.run_on_dag(PassManager([Size()]), dag, PropertySet(kept=1))
    assert (properties["kept"], properties["size"]) == (1, 0)


def test_clifford_t_has_stages_of_its_own():
    config, circuit = PassManagerConfig(basis_gates=["h", "s", "t", "tdg", "cx"]), QuantumCircuit(1)
    circuit.rz(0.3, 0)
    assert _compat.is_clifford_t(config)
    assert not _compat.is_clifford_t(PassManagerConfig(basis_gates=["rz", "sx", "cx"]))
    stages = [_compat.preset_stage(name, config, 1) for name in ("init", "translation")]
    assert all(isinstance(stage, PassManager) for stage in stages)


@pytest.mark.parametrize("shots", [1, 64, 100, 2048, 2049, 5000, 10**6 + 1])
def test_the_cost_model_rounds_shots_as_the_default_twirling_does(shots):
    options = EstimatorV2(GenericBackendV2(2)).finalize_options()
    assert math.prod(_compat.twirling_split(shots, options)) == billed_shots(shots)


def test_default_noise_factors():
    assert _compat.noise_factors(EstimatorOptions().resilience.zne) == [1, 3, 5]


def test_rzz_is_folded():
    circuit = QuantumCircuit(2)
    circuit.rzz(Parameter("a"), 0, 1)
    backend = GenericBackendV2(2, ["rx", "rz", "x", "sx", "rzz", "cz"])
    pub = _compat.fold_rzz(_compat.EstimatorPub.coerce((circuit, "ZZ", [-0.3])), backend)
    (gate,) = pub.parameter_values.bind_all(pub.circuit).item().get_instructions("rzz")
    assert np.isclose(float(gate.params[0]), 0.3)
