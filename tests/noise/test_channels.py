import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import PTM, DensityMatrix, SparsePauliOp

from qiskit_fsmetric._ir import anticommute
from qiskit_fsmetric._noise import Channel, lower_with_noise


@pytest.mark.parametrize("wires", [(0,), (1,), (0, 1), (1, 0)])
@pytest.mark.parametrize("label", ["XZ", "YX", "ZY", "IY"])
def test_any_fidelity_vector_lands_on_the_right_paulis(wires, label):
    """The circuit is Clifford at a = 0, so the value is the product of the channel's factors."""
    fidelities = (1.0, *np.random.default_rng(0).uniform(0.8, 0.9, 4 ** len(wires) - 1))
    before, after = QuantumCircuit(2), QuantumCircuit(2)
    before.rz(Parameter("a"), 0)
    for qubit, letter in enumerate(reversed(label)):
        before.u(np.pi / 2 * (letter in "XY"), np.pi / 2 * (letter == "Y"), 0, qubit)
    after.sx(0)
    after.cx(1, 0)
    before.compose(after.inverse(), inplace=True)
    channel = Channel(len(before), "gate", wires, fidelities)
    program, sites = lower_with_noise(before.compose(after), [channel])
    ((term, _),) = program.pull_back(SparsePauliOp(label))
    code = sum(anticommute(term, probe) << k for k, probe in enumerate(sites.probes[0]))
    state = DensityMatrix(before.assign_parameters([0])).evolve(PTM(np.diag(fidelities)), wires)
    expected = state.evolve(after).expectation_value(SparsePauliOp(label)).real
    assert sites.fidelities[0, code] == pytest.approx(expected)
