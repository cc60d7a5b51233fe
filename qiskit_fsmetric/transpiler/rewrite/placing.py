"""Takes logical forms to a device, with the search of the trainable layout."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.providers import BackendV2
from qiskit.transpiler import PassManager, StagedPassManager, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import TrivialLayout
from qiskit.transpiler.preset_passmanagers import generate_embed_passmanager

from ..._billing import count_bases
from ..._ir import lower, parameter_columns
from ..._noise import noise_source
from ...errors import InputError, LimitError
from ...measures import gradient_cost
from ..layout.circuits import Skeleton
from ..layout.device import read_device
from ..layout.embedding import best_embedding
from ..layout.model import SWAP, Route, model_loss
from ..layout.search import best_routes
from ..layout.signal import Signal
from ..layout.starts import route_from
from ..options import Settings, with_named_parameters
from ..probes import chain
from .form import Form

_MOVING_EFFORT = 300_000


class Placer:
    """A device, and the gradient that circuits on it are to keep."""

    def __init__(self, backend: BackendV2 | Target, settings: Settings, seed: int) -> None:
        source = noise_source(backend)
        self.backend, self.target, self.seed = backend, source.target, seed
        self.device = read_device(source)
        self.settings = settings

    def pass_manager(self, layout_method: str | None, level: int = 3) -> StagedPassManager:
        device = {"target" if self.backend is self.target else "backend": self.backend}
        return generate_preset_pass_manager(
            level, layout_method=layout_method, seed_transpiler=self.seed, **device
        )

    def signal(self, form: Form) -> Signal:
        settings = replace(self.settings, observable=form.signal)
        return Signal(form.circuit, range(form.circuit.num_qubits), settings, self.seed)

    def finished(self, routed: QuantumCircuit) -> QuantumCircuit:
        """Translate and optimize a circuit on the device's wires, and mark it as laid out."""
        return self._finishing.run(routed)

    @cached_property
    def _finishing(self) -> PassManager:
        # While a layout method is named, the later stages leave the qubits where they are.
        stages = self.pass_manager("trivial")
        placing = TrivialLayout(self.target), generate_embed_passmanager(self.target)
        return chain(*placing, stages.translation, stages.optimization)

    def log_cost(self, form: Form) -> float:
        """Return ln of the shots that a form's shifts and bases take, up to a constant."""
        if not form.circuit.num_parameters:
            return math.log(count_bases(form.observables))
        program = lower(form.circuit, parameters=with_named_parameters(form.circuit, self.settings))
        columns, signal = parameter_columns(program.parameters, self.settings.wrt), form.signal
        try:
            shots = gradient_cost(program, signal, columns)[1]
        except InputError:  # An angle such as arcsin(θ) has no slope over a whole turn.
            shots = 0.0
        # Terms that a rewrite joins were correlated before, so the variance of a shot stays.
        size = (signal.coeffs.real**2) @ (signal.paulis.x | signal.paulis.z).any(axis=1)
        return math.log(shots / size if shots else count_bases(form.observables))

    def predicted_loss(self, form: Form) -> float:
        """Return the model's −ln(retained) for a form that is on the device."""
        skeleton = Skeleton(form.circuit, self.target.operation_names)
        work = skeleton.workload(self.signal(form).exposures, False)
        wires = np.arange(form.circuit.num_qubits)
        steps = np.column_stack([work.pairs, np.arange(len(work.pairs))])
        return model_loss(work, self.device, Route(wires, steps, wires))


class Placement:
    """The best routes found so far for one logical form."""

    def __init__(self, form: Form, placer: Placer) -> None:
        self.form, self._placer, self._device = form, placer, placer.device
        self._skeleton = Skeleton(form.circuit, placer.target.operation_names)
        self._work = self._skeleton.workload(placer.signal(form).exposures, True)
        start = form.wires
        if start is None:
            distance = np.minimum(self._device.distance, len(self._device.distance) ** 2)
            start = distance[distance.sum(axis=1).argmin()].argsort(kind="stable")
        self._start = start[: form.circuit.num_qubits].copy()
        is_split = np.isinf(self._device.distance[start[0], self._start]).any()
        if is_split or len(start) < form.circuit.num_qubits:
            raise LimitError("No connected part of the device is large enough.")
        self.routes: list[Route] = []

    def search(self, effort: float) -> None:
        work, device, seed = self._work, self._device, self._placer.seed
        rng = np.random.default_rng(seed)
        known = self.routes[0] if self.routes else route_from(work, device, self._start, rng)
        if self.form.wires is None:
            self.routes = best_routes(work, device, known, seed, effort)
        elif not self.routes:
            self.routes = [best_embedding(work, device, known, _MOVING_EFFORT)]

    @property
    def loss(self) -> float:
        """The model's −ln(retained) on the best route."""
        return model_loss(self._work, self._device, self.routes[0])

    @property
    def two_qubit_gates(self) -> int:
        """At most as many native gates as the best route takes."""
        return int(self._work.natives.sum() + 3 * (self.routes[0].steps[:, 2] == SWAP).sum())

    def on_device(self, route: Route) -> Form:
        width = self._placer.target.num_qubits
        routed = circuit_to_dag(QuantumCircuit(width))
        self._skeleton.write_route(route, routed)
        circuit = self._placer.finished(dag_to_circuit(routed, copy_operations=False))
        ends = tuple(route.end.tolist())
        observables = [each.apply_layout(list(ends), width) for each in self.form.observables]
        steps = [*self.form.steps, "laid the circuit out for the gradient"]
        if self.form.wires is None and self._is_reordered(route.steps[:, 2].tolist()):
            steps[-1] += ", reordering gates that commute"
        return Form(circuit, observables, tuple(steps), logical=self.form, ends=ends)

    def _is_reordered(self, gates: Sequence[int]) -> bool:
        latest = [SWAP] * self.form.circuit.num_qubits
        for gate in gates:
            for qubit in self._work.pairs[gate] if gate != SWAP else ():
                if latest[qubit] > gate:
                    return True
                latest[qubit] = gate
        return False
