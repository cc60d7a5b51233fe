"""The layout stage that keeps the most gradient variance under a device's noise."""

from __future__ import annotations

import contextlib
import copy
import warnings
from typing import NamedTuple

import numpy as np
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PropertySet
from qiskit.transpiler import (
    Layout,
    PassManager,
    PassManagerConfig,
    TransformationPass,
    TranspilerError,
)
from qiskit.transpiler.passes import ApplyLayout, VF2Layout
from qiskit.transpiler.preset_passmanagers import generate_embed_passmanager

from ..._compat import preset_stage, run_on_dag
from ..._noise import noise_source
from ..._util.seeds import resolve_seed
from ...errors import LimitError, UnsupportedCircuitError
from ...measures import GradientVariance
from ..options import Settings
from ..probes import chain
from ..wires import logical_wires
from .circuits import Skeleton
from .device import read_device
from .model import DEAD_LOSS, Route, dead_steps, model_loss
from .search import best_routes
from .signal import Signal, blended_losses

# A route is measured only if the model puts it within this share of the best.
_MODEL_DOUBT = 0.4
# Longer routes are slow to measure, and the model's errors average out over their many gates.
_MOST_MEASURED_STEPS = 400
# On more qubits, level 3 may search for a layout without swaps for 20 s, and find none.
WIDE = 48
_QUICK_VF2_CALLS = (1_000_000, 10_000)


def trainable_layout_stage(
    config: PassManagerConfig, optimization_level: int | None, settings: Settings
) -> PassManager:
    """Return the layout stage of `layout_method="trainable"`, which also routes.

    While `config` names a layout method, Qiskit's later stages leave the placement alone.
    """
    target = config.target
    if (
        config.initial_layout is None
        and config.coupling_map
        and target
        and noise_source(target).is_noisy
    ):
        return PassManager([TrainableLayout(config, optimization_level, settings)])
    # There is nothing to choose. The real routing stage was built without VF2PostLayout.
    config.layout_method = None
    return _stages(config, optimization_level, "layout", "routing")


class _Draft(NamedTuple):
    """A transpilation in progress, which can be continued in several ways."""

    dag: DAGCircuit
    properties: PropertySet

    def after(self, passes: PassManager, **properties: Layout) -> _Draft:
        own = PropertySet({**self.properties, **properties})
        own.update({k: copy.copy(v) for k, v in own.items() if isinstance(v, dict | Layout)})
        return _Draft(*run_on_dag(passes, copy.copy(self.dag), own))


class _Entry(NamedTuple):
    predicted: float
    routed: _Draft
    finished: _Draft | None


class TrainableLayout(TransformationPass):
    """Search for routes on a model of the loss, finish the best and Qiskit's own, and measure."""

    def __init__(self, config: PassManagerConfig, level: int | None, settings: Settings) -> None:
        super().__init__()
        self._target, self._settings = config.target, settings
        self._seed = config.seed_transpiler if settings.seed is None else settings.seed
        self._merges = level is None or level >= 2
        self._routes = config.routing_method in (None, "default", "sabre")
        ours, plain = copy.copy(config), copy.copy(config)
        if config.seed_transpiler is None:
            ours.seed_transpiler = plain.seed_transpiler = settings.seed
        plain.layout_method = None
        self._plain_start = _stages(plain, level, "layout", "routing")
        matching = VF2Layout(target=self._target, seed=-1, call_limit=_QUICK_VF2_CALLS)
        self._quick_start = chain(matching, _stages(plain, 1, "layout", "routing"))
        self._plain_finish = _stages(plain, level, "translation", "optimization")
        self._routing = _stages(ours, level, "routing")
        self._finish = _stages(ours, level, "translation", "optimization")

    def run(self, dag: DAGCircuit) -> DAGCircuit:
        logical = _Draft(dag, self.property_set)
        try:
            chosen = self._choose(logical)
        except (UnsupportedCircuitError, LimitError) as error:
            warnings.warn(f"Keeping Qiskit's layout: {error}", stacklevel=1)
            chosen, _ = self._plain(logical)
        self.property_set.clear()
        self.property_set.update(chosen.properties)
        return chosen.dag

    def _plain(self, logical: _Draft) -> tuple[_Draft, _Draft]:
        """Return Qiskit's routed circuit, where its optimization moves it, and its result."""
        routed = logical.after(self._plain_start)
        result = routed.after(self._plain_finish)
        before, after = routed.properties["layout"], result.properties["layout"]
        move = Layout({qubit: after[before[wire]] for wire, qubit in enumerate(routed.dag.qubits)})
        return routed.after(PassManager([ApplyLayout()]), post_layout=move), result

    def _choose(self, logical: _Draft) -> _Draft:
        seed = resolve_seed(self._seed)
        circuit = dag_to_circuit(logical.dag, copy_operations=False)
        signal = Signal(circuit, logical_wires(*logical), self._settings, seed)
        skeleton = Skeleton(circuit, self._target.operation_names)
        work = skeleton.workload(signal.exposures, self._merges)
        device = read_device(noise_source(self._target))
        is_large = circuit.num_qubits > WIDE or len(work.pairs) > _MOST_MEASURED_STEPS
        if is_large and signal.is_live:
            plain, plain_result = logical.after(self._quick_start), None
        else:
            plain, plain_result = self._plain(logical)
        start = [plain.properties["layout"][qubit] for qubit in circuit.qubits]
        known = skeleton.read_route(plain.dag, start)
        if not signal.is_live and not dead_steps(work, device, known):
            return plain

        # The model counts an uncalibrated coupler as worse than any loss of signal.
        entries = [_Entry(model_loss(work, device, known), plain, plain_result)]
        routes = best_routes(work, device, known, seed)
        is_short = len(known.steps) <= _MOST_MEASURED_STEPS
        measures = signal.is_live and (is_short or not self._routes)
        for route in routes if measures else routes[:1]:
            # The user's routing method, such as "none", may be unable to start from there.
            with contextlib.suppress(TranspilerError):
                draft = self._follow(logical, skeleton, route)
                entries.append(_Entry(model_loss(work, device, route), draft, None))
        least = min(entry.predicted for entry in entries)
        reach = least + min(_MODEL_DOUBT * least, DEAD_LOSS / 2)
        entries = [entry for entry in entries if entry.predicted <= reach]
        losses = np.array([entry.predicted for entry in entries])
        if measures and len(entries) > 1:
            results = [self._measure(entry, signal.settings, seed) for entry in entries]
            losses = blended_losses(results, losses.tolist())
        return entries[losses.argmin()].routed

    def _measure(self, entry: _Entry, settings: Settings, seed: int) -> GradientVariance | None:
        result = entry.finished or entry.routed.after(self._finish)
        output = dag_to_circuit(result.dag, copy_operations=False)
        return Signal(output, logical_wires(*result), settings, seed).measure(self._target)

    def _follow(self, logical: _Draft, skeleton: Skeleton, route: Route) -> _Draft:
        layout = Layout(dict(zip(logical.dag.qubits, route.start.tolist(), strict=True)))
        for register in logical.dag.qregs.values():
            layout.add_register(register)
        placed = logical.after(generate_embed_passmanager(self._target), layout=layout)
        if not self._routes:
            return placed.after(self._routing)
        routed = placed.dag.copy_empty_like()
        moves = Layout(dict(zip(routed.qubits, skeleton.write_route(route, routed), strict=True)))
        earlier = placed.properties["final_layout"]
        placed.properties["final_layout"] = (
            moves if earlier is None else earlier.compose(moves, routed.qubits)
        )
        return _Draft(routed, placed.properties)


def _stages(config: PassManagerConfig, level: int | None, *names: str) -> PassManager:
    return chain(*(preset_stage(name, config, level) for name in names))
