"""The noise of an Aer NoiseModel."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.quantum_info import PTM
from qiskit.transpiler import Target

from .._compat import aer_errors, aer_relaxation
from .._ir import Step, acts_on_qubits
from ..errors import InputError
from .calibration import Calibration, figure
from .decay import Decay, Fidelities, misreading, relaxing

if TYPE_CHECKING:
    from qiskit_aer.noise import NoiseModel

_ROUNDING = 1e-9


class AerNoise(Calibration):
    """Errors come from the model alone. A Target, if there is one, gives gates and durations."""

    def __init__(self, model: NoiseModel, target: Target | None) -> None:
        from qiskit_aer.noise import RelaxationNoisePass

        self._gates, self._readout, passes = aer_errors(model)
        self._basis = frozenset(model.basis_gates)
        self._parts: dict[Step, list[Decay]] = {}
        self._coherence: list[tuple[float, float, float]] = []
        dt = None
        for each in passes:
            relaxation = aer_relaxation(each) if isinstance(each, RelaxationNoisePass) else None
            if relaxation is None or relaxation[5] != (Delay,) or len(passes) > 1:
                raise InputError("Of a NoiseModel's passes, only relaxation in delays can be read.")
            t1s, t2s, excited, dt, own_target, _ = relaxation
            self._coherence = list(zip(map(figure, t1s), map(figure, t2s), excited, strict=True))
            target = own_target if target is None else target
        if any(wires and len(wires) > 1 for wires in self._readout):
            raise InputError("Readout errors that span several qubits are not supported.")
        super().__init__(Target(dt=dt) if target is None else target)

    @property
    def is_noisy(self) -> bool:
        return bool(self._gates or self._readout or self._coherence)

    def fault(self, circuit: QuantumCircuit, steps: list[Step]) -> str | None:
        if len(self.target) and (fault := super().fault(circuit, steps)):
            return fault
        # Aer would run another two-qubit gate without noise, which is hardly ever meant.
        for name, wires in dict.fromkeys(steps):
            if len(wires) > 1 and acts_on_qubits(name) and self._gates and name not in self._basis:
                return f"{name} is not among the noise model's gates, {sorted(self._basis)}"
        return None

    def error_keys(self, circuit: QuantumCircuit, steps: list[Step]) -> list[Step]:
        """Aer finds a labelled gate's error by its label."""
        labelled = zip(circuit.data, steps, strict=True)
        return [Step(item.label, step.wires) if item.label else step for item, step in labelled]

    def gate(self, name: str, wires: tuple[int, ...]) -> Fidelities:
        product = np.ones(4 ** len(wires)) if len(wires) <= 2 else np.ones(1)
        for on, fidelities, _ in self.gate_parts(name, wires):
            product *= _spread(fidelities, wires.index(on[0])) if on != wires else fidelities
        return _tidy(product)

    def gate_parts(self, name: str, wires: tuple[int, ...]) -> list[Decay]:
        step = Step(name, wires)
        if step not in self._parts:
            transfer = self._transfer(name, wires)
            self._parts[step] = [] if transfer is None else _factorise(transfer, step)
        return self._parts[step]

    def idle(self, wire: int, seconds: float) -> Decay:
        return relaxing(wire, seconds, *(self._coherence[wire : wire + 1] or [(0, 0, 0)])[0])

    def readout(self, wire: int, name: str) -> Decay:
        error = self._readout.get((wire,), self._readout.get(None))
        chances = np.eye(2) if error is None else error.probabilities
        # An error on the measurement itself acts just before it, where only Z counts.
        if (transfer := self._transfer(name, (wire,))) is not None:
            if np.abs(transfer[3, 1:3]).max() > _ROUNDING:
                raise _not_pauli(Step(name, (wire,)))
            zero = (1 + transfer[3, 0] + transfer[3, 3] * np.array([1, -1])) / 2
            chances = np.column_stack([zero, 1 - zero]) @ chances
        return misreading(wire, float(chances[0, 1]), float(chances[1, 0]))

    def _transfer(self, name: str, wires: tuple[int, ...]) -> np.ndarray | None:
        error = self._gates.get((name, wires), self._gates.get((name, None)))
        if error is not None and len(wires) > 2:
            raise self.too_wide(name)
        return None if error is None else PTM(error.to_quantumchannel()).data.real


def _factorise(transfer: np.ndarray, step: Step) -> list[Decay]:
    """Write a transfer matrix as a Pauli channel, with damping of each wire after or before it."""
    wires, diagonal = step.wires, np.diag(transfer)
    poles = [3 << 2 * end for end in range(len(wires))]
    for damping_last in (True, False):
        drifts = [transfer[pole, 0] for pole in poles]
        if not damping_last:
            # The Pauli channel has shrunk the drift d by f_z / (1 − |d|).
            drifts = [d / (abs(d) + diagonal[p] or 1) for d, p in zip(drifts, poles, strict=True)]
        drifts = [float(d) if abs(d) > _ROUNDING**1.5 else 0.0 for d in drifts]
        damping: np.ndarray = np.ones((1, 1))
        for drift in drifts:
            own = np.diag(_damping(drift))
            own[3, 0] = drift
            damping = np.kron(own, damping)
        damped = np.diag(damping)
        rest = np.divide(diagonal, damped, out=np.ones_like(damped), where=damped > 0)
        rebuilt = damping * (rest if damping_last else rest[:, None])
        if np.abs(rebuilt - transfer).max() > _ROUNDING:
            continue
        if len(wires) == 1:
            return [Decay(wires, _tidy(diagonal), float(transfer[3, 0]) if drifts[0] else 0.0)]
        parts = [Decay((w,), _damping(d), d) for w, d in zip(wires, drifts, strict=True)]
        pauli = Decay(wires, _tidy(rest))
        return [pauli, *parts] if damping_last else [*parts, pauli]
    raise _not_pauli(step)


def _damping(drift: float) -> Fidelities:
    kept = max(1 - abs(drift), 0.0)
    return 1.0, math.sqrt(kept), math.sqrt(kept), kept


def _spread(fidelities: Fidelities, end: int) -> np.ndarray:
    return np.repeat(fidelities, 4) if end else np.tile(fidelities, 4)


def _tidy(fidelities: np.ndarray) -> Fidelities:
    """Make factors equal that differ only by rounding, so that a channel's symmetry shows."""
    values = np.array([1.0, *fidelities[1:]])
    first_alike = (np.abs(values[:, None] - values) < 1e-13).argmax(axis=1)
    return tuple(values[first_alike].tolist())


def _not_pauli(step: Step) -> InputError:
    return InputError(
        f"The noise model's error on {step.name} at qubits {list(step.wires)} is more than Pauli "
        "noise and relaxation: it may be coherent. Replace it by the nearest Pauli channel, with "
        'qiskit_aer.utils.approximate_quantum_error(error, operator_string="pauli").'
    )
