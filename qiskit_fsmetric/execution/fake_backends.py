"""Sampling on a fake backend at the cost of the qubits in use."""

from collections.abc import Iterable

from qiskit import QuantumCircuit
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.providers import BackendV2, JobV1, Options
from qiskit.transpiler import Target

from .._ir import acts_on_qubits, steps_of


class TrimmedBackend(BackendV2):
    """A fake backend with noise on `wires` only, which is all that circuits on them can feel.

    Aer takes many seconds for each job to read the noise model of a whole large device.
    """

    def __init__(self, backend: BackendV2, wires: frozenset[int]) -> None:
        from qiskit_aer import AerSimulator
        from qiskit_aer.noise import NoiseModel
        from qiskit_aer.noise.device import basic_device_readout_errors

        super().__init__(name=backend.name)
        whole = backend.target
        self._target = Target(
            num_qubits=whole.num_qubits, dt=whole.dt, qubit_properties=whole.qubit_properties
        )
        for name in whole.operation_names:
            used = {on: each for on, each in whole[name].items() if on and wires.issuperset(on)}
            if used:
                self._target.add_instruction(whole.operation_from_name(name), used, name=name)
        # IBM's calibration data tell the two directions of a readout error apart; a Target cannot.
        calibration = backend.properties() if hasattr(backend, "properties") else None
        noise = NoiseModel.from_backend(self, readout_error=calibration is None)
        for on, error in basic_device_readout_errors(calibration) if calibration else ():
            if wires.issuperset(on):
                noise.add_readout_error(error, on)
        self._simulator = AerSimulator(noise_model=noise)

    @property
    def target(self) -> Target:
        return self._target

    @property
    def max_circuits(self) -> None:
        return None

    @classmethod
    def _default_options(cls) -> Options:
        return Options()

    def run(self, run_input: QuantumCircuit, **options: object) -> JobV1:
        return self._simulator.run(run_input, **options)


def used_wires(pubs: Iterable[EstimatorPub]) -> frozenset[int]:
    """Return the wires that have a gate or are measured."""
    wires: set[int] = set()
    for pub in pubs:
        wires.update(w for name, on in steps_of(pub.circuit) if acts_on_qubits(name) for w in on)
        for observable in pub.observables.sparse_observables_array().flat:
            wires.update(observable.indices[:].tolist())
    return frozenset(wires)
