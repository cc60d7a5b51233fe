"""The report of one transpilation, built stage by stage."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

import numpy as np
from qiskit.transpiler import Target

from .._io.container import Header
from .._ir import Program, isa_fault, lower, parameter_columns
from .._noise import noise_source, uncalibrated
from .._util.progress import progress
from .._util.seeds import resolve_seed
from ..errors import InputError
from ..measures import CONDITIONING, GRADIENT_VARIANCE, MEASURES, require_parameters
from ..report import (
    LAST_STAGES,
    DeviceMap,
    Encoder,
    Sculpting,
    Skip,
    Stage,
    count_resources,
    skipping,
)
from .declaration import Rewrite
from .options import Settings, with_named_parameters
from .snapshot import Origin, Snapshot
from .start import measure_start, sculpted_rows, start_seconds, starting_row
from .state_check import Lowered, Outcome, StateCheck
from .wires import input_wires, on_logical_qubits


@dataclass
class _Figures:
    """What was measured on a program, and holds for every program identical to it."""

    program: Program
    results: dict[str, object] = field(default_factory=dict)
    skipped: dict[str, Skip] = field(default_factory=dict)


class Recorder:
    """Compares each stage with the first, and evaluates each distinct circuit once."""

    def __init__(
        self, settings: Settings, origin: Origin, first: Snapshot, rewrite: Rewrite | None
    ) -> None:
        self.stages: dict[str, Stage] = {}
        self._settings = replace(settings, seed=resolve_seed(settings.seed))
        self._input_wires = input_wires()
        if wires := self._input_wires:
            with suppress(InputError):  # The measures then refuse the observable's width.
                observable = on_logical_qubits(settings.observable, first.num_inputs, wires)
                self._settings = replace(self._settings, observable=observable)
        self._origin = origin
        noise = next(
            (n for n in (settings.noise, origin.noise, origin.target) if n is not None), None
        )
        self._noise = None if noise is None else noise_source(noise)
        # A bare noise model describes no device.
        self._target = origin.target
        if self._noise and self._noise.target.num_qubits:
            self._target = self._noise.target
        self._device = _describe_device(self._target, origin.device_name)
        self._name = first.circuit.name
        self._parameters = tuple(first.circuit.parameters)
        self._reference = first
        self._rewrite = rewrite
        self._rewrites: list[Rewrite] = []
        self._sculpting: Sculpting | None = None
        self._start_row: np.ndarray | None = None
        self.latest = first
        self._latest_stage: Stage | None = None
        self._check: StateCheck | None = None
        self._figures: dict[Program, _Figures] = {}
        self._problems: dict[str, Skip] = {}
        self._encoder = Encoder()

    def record(self, name: str, snapshot: Snapshot, rewrite: Rewrite | None) -> None:
        """Add a stage, or replace it if it was recorded before."""
        if not self.stages:
            with suppress(InputError):  # The measures then give the reason.
                if name != "logical":
                    # A stage that was not probed may have removed Parameters that settings name.
                    named = with_named_parameters(snapshot.circuit, self._settings)
                    self._parameters = tuple(named)
                self._settings = self._settings.spelt_out(self._parameters)
        self.follow(name, rewrite)
        if self._latest_stage and snapshot.repeats(self.latest):
            stage = replace(self._latest_stage, name=name)
        else:
            stage = self._measure(name, snapshot, self._problems)
            self._problems = {}
        self.latest, self._latest_stage = snapshot, stage
        if name in LAST_STAGES:
            stage = replace(stage, skipped=self._noise_out_of_reach(snapshot) | stage.skipped)
        self.stages[name] = stage

    def follow(self, stage: str, rewrite: Rewrite | None) -> None:
        """Take note of what a pass declared, before the next one overwrites it."""
        if rewrite is not None and rewrite is not self._rewrite:
            with skipping(self._problems, "sculpting"):
                self._follow(stage, rewrite)

    def record_pass(self, name: str, stage: str, snapshot: Snapshot) -> None:
        """Add the row of a pass within `stage`, numbered if that pass has one already."""
        names = chain([name], (f"{name} #{run}" for run in count(2)))
        name = next(each for each in names if each not in self.stages)
        self.record(name, snapshot, None)
        self.stages[name] = replace(self.stages[name], within=stage)

    def stored_report(self) -> Header:
        """Return the report so far, for the circuit's metadata."""
        return self._encoder.store(
            {
                "name": self._name,
                "num_qubits": len(self._logical_wires(self._reference)),
                "seed": self._settings.seed,
                "device": self._device,
                "stages": self.stages,
                "sculpting": self._sculpting,
                "rewrite_steps": [step for rewrite in self._rewrites for step in rewrite.steps],
                "input_states": self._settings.input_states,
                "rewrites": [rewrite.name for rewrite in self._rewrites],
            }
        )

    def _logical_wires(self, snapshot: Snapshot) -> tuple[int, ...]:
        inputs = self._input_wires
        return tuple(snapshot.wires[qubit] for qubit in inputs or range(snapshot.num_inputs))

    def _lower(self, snapshot: Snapshot) -> Program:
        wires = self._logical_wires(snapshot)
        return lower(snapshot.circuit, logical_wires=wires, parameters=self._parameters)

    def _measure(self, name: str, snapshot: Snapshot, skipped: dict[str, Skip]) -> Stage:
        wanted = self._wanted(snapshot)
        found: dict[str, Any] = {}
        with (
            skipping(skipped, "fidelity", *wanted),
            progress(f"Measuring the {name} circuit", len(wanted)) as advance,
        ):
            program = twin = self._lower(snapshot)
            with skipping(skipped, "fidelity"):
                outcome, twin = self._compare(Lowered(snapshot, program))
                found.update(outcome)
            if found.get("fidelity", 1) is None:
                too_large = "What differs is too large to simulate within work_limit."
                skipped["fidelity"] = Skip(too_large, "work")
            shared, own = self._figures.setdefault(twin, _Figures(twin)), _Figures(program)
            for measure in wanted:
                figures = shared if self._depends_on_state_alone(measure) else own
                if measure not in figures.results:
                    figures.results[measure] = None
                    with skipping(figures.skipped, measure):
                        figures.results[measure] = self._evaluate(measure, figures.program)
                found[measure] = figures.results[measure]
                if measure in figures.skipped:
                    skipped[measure] = figures.skipped[measure]
                advance()
        kept = set(snapshot.circuit.parameters)
        lost = [p.name for p in self._reference.circuit.parameters if p not in kept]
        if lost and not self._keeps_value_only:
            found.update(changed=True, lost_parameters=tuple(lost))
        if self._noise and self._is_placed(snapshot):
            with skipping(skipped, "uncalibrated"):
                found["uncalibrated"] = uncalibrated(snapshot.circuit, self._noise)
        size = count_resources(name, snapshot.circuit, self._logical_wires(snapshot))
        stage = replace(size, skipped=skipped, **found)
        if stage.start is None:
            return stage
        seconds = start_seconds(stage, program, self._settings, self._target)
        return replace(stage, start_seconds=seconds)

    def _compare(self, circuit: Lowered) -> tuple[Outcome, Program]:
        reference = self._reference
        is_first = circuit.snapshot is reference
        if self._check is None:
            first = circuit if is_first else Lowered(reference, self._lower(reference))
            self._check = StateCheck(first, self._settings, self._keeps_value_only)
        if is_first:
            return Outcome(fidelity=1.0, changed=False), circuit.program
        return self._check.run(circuit)

    def _wanted(self, snapshot: Snapshot) -> list[str]:
        wanted = [m for m in self._settings.measures if not MEASURES[m].noisy]
        if self._settings.initial_point is not None or self._sculpting:
            wanted.append("start")
        noisy = [m for m in self._settings.measures if MEASURES[m].noisy]
        return wanted + noisy if noisy and self._runs_on_device(snapshot) else wanted

    def _is_placed(self, snapshot: Snapshot) -> bool:
        """Before layout, wires are not physical qubits, even if all gates happen to be native."""
        return (
            snapshot.laid_out
            or self._input_wires is not None
            or not (self._device and self._device.couplers)
            or (self._origin.target is None and self._settings.noise is not None)
        )

    def _isa_fault(self, snapshot: Snapshot) -> str | None:
        circuit, target = snapshot.circuit, self._target
        fault = None if target is None else isa_fault(circuit, target, angles=False)
        return fault or (self._noise.fault(circuit) if self._noise else None)

    def _runs_on_device(self, snapshot: Snapshot) -> bool:
        noisy = self._noise is not None and self._noise.is_noisy
        return noisy and self._is_placed(snapshot) and self._isa_fault(snapshot) is None

    def _noise_out_of_reach(self, snapshot: Snapshot) -> dict[str, Skip]:
        """Say why the user's own `noise` goes unused, if the circuit does not fit it."""
        if self._settings.noise is None or not (fault := self._isa_fault(snapshot)):
            return {}
        reason = Skip(f"The circuit is not in the instruction set of the noise: {fault}.", "input")
        return {m: reason for m in self._settings.measures if MEASURES[m].noisy}

    def _depends_on_state_alone(self, name: str) -> bool:
        measure = MEASURES.get(name, CONDITIONING)  # The start holds a conditioning.
        return measure.depends_on_state_alone(measure.options(self._settings))

    @property
    def _keeps_value_only(self) -> bool:
        return any(rewrite.keeps == "value" for rewrite in self._rewrites)

    def _evaluate(self, name: str, program: Program) -> object:
        measure = MEASURES.get(name, GRADIENT_VARIANCE)  # The start holds a gradient.
        options = measure.options(self._settings)
        require_parameters(program)
        if name == "start":
            if self._start_row is None:
                self._start_row = starting_row(self._parameters, self._settings)
            return measure_start(program, self._start_row, self._settings)
        if measure.noisy:
            options["noise"] = self._noise
        return measure.evaluate(program, options, self._settings.work_limit)

    def _follow(self, stage: str, rewrite: Rewrite) -> None:
        """Bind the reference as the pass bound the circuit, which makes that no change."""
        unbound = self._reference
        self._rewrite = rewrite
        self._reference = replace(unbound, circuit=rewrite.apply(unbound.circuit))
        self._latest_stage, self._check, self._figures = None, None, {}
        self._rewrites.append(rewrite)
        if not self._parameters:
            return
        trainable = [
            self._parameters[i] for i in parameter_columns(self._parameters, self._settings.wrt)
        ]
        weights = [p for p in trainable if p.name not in rewrite.inputs]
        # Where all are bound, the start is still measured by them.
        free = [p for p in weights if p.name not in rewrite.fixed] or weights
        self._settings = replace(self._settings, wrt=free)
        if not (rewrite.offsets or rewrite.centred):
            return
        self._sculpting = Sculpting(stage, None, None)
        before, self._start_row, after = sculpted_rows(self._parameters, self._settings, rewrite)
        program = self._lower(unbound)
        starts = [measure_start(program, row, self._settings) for row in (before, after)]
        self._sculpting = Sculpting(stage, *starts)
        name, first = next(iter(self.stages.items()))
        skipped = {key: reason for key, reason in first.skipped.items() if key != "start"}
        self.stages[name] = replace(first, start=starts[0], skipped=skipped)


def _describe_device(target: Target | None, name: str | None) -> DeviceMap | None:
    if target is None or not target.num_qubits:
        return None
    pairs = {(min(qubits), max(qubits)) for qubits in target.qargs or () if len(qubits or ()) == 2}
    return DeviceMap(name, target.num_qubits, tuple(sorted(pairs)))
