"""The report of one transpilation, built stage by stage."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from qiskit.transpiler import Target

from .._io.container import Header
from .._ir import Program, isa_fault, lower, parameter_columns, wire_observable
from .._noise import noise_source
from .._sim import FIDELITY_TOLERANCE, Comparison, compare, simulator
from .._util.limits import work_limit
from .._util.progress import progress
from .._util.seeds import resolve_seed
from ..errors import InputError
from ..measures import CONDITIONING, GRADIENT_VARIANCE, MEASURES, Sampler, require_parameters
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
from .start import measure_start, sculpted_rows, starting_row
from .wires import on_logical_qubits

CHECK_SAMPLES = 3


@dataclass
class _Figures:
    """What was measured on a program, and holds for every program identical to it."""

    program: Program
    wires: tuple[int, ...]
    results: dict[str, object] = field(default_factory=dict)
    skipped: dict[str, Skip] = field(default_factory=dict)

    def compare(self, later: _Figures, rows: np.ndarray) -> Comparison:
        """Compare on all wires of this program, since it may have ancillas of its own."""
        width = len(self.wires)
        first, second = (replace(f.program, logical_wires=f.wires[:width]) for f in (self, later))
        return compare(first, second, rows)


class Recorder:
    """Compares each stage with the first, and evaluates each distinct circuit once."""

    def __init__(
        self, settings: Settings, origin: Origin, first: Snapshot, rewrite: Rewrite | None
    ) -> None:
        self.stages: dict[str, Stage] = {}
        self._settings = replace(settings, seed=resolve_seed(settings.seed))
        if wires := origin.input_wires:
            with suppress(InputError):  # The measures then refuse the observable's width.
                observable = on_logical_qubits(settings.observable, first.num_inputs, wires)
                self._settings = replace(self._settings, observable=observable)
        self._origin = origin
        self._target = origin.target if settings.noise is None else settings.noise
        self._device = _describe_device(self._target, origin.device_name)
        self._name = first.circuit.name
        self._parameters = tuple(first.circuit.parameters)
        self._reference = first
        self._rewrite = rewrite
        self._rewrites: list[Rewrite] = []
        self._sculpting: Sculpting | None = None
        self._start_row: np.ndarray | None = None
        self._latest: tuple[Snapshot, Stage] | None = None
        self._figures: list[_Figures] = []
        self._encoder = Encoder()

    def record(self, name: str, snapshot: Snapshot, rewrite: Rewrite | None) -> None:
        """Add a stage, or replace it if it was recorded before."""
        problems: dict[str, Skip] = {}
        if not self.stages:
            with suppress(InputError):  # The measures then give the reason.
                if name != "logical":
                    # A stage that was not probed may have removed Parameters that settings name.
                    named = with_named_parameters(snapshot.circuit, self._settings)
                    self._parameters = tuple(named)
                self._settings = self._settings.spelt_out(self._parameters)
        if rewrite is not None and rewrite is not self._rewrite:
            with skipping(problems, "sculpting"):
                self._follow(name, rewrite)
        if self._latest and snapshot.repeats(self._latest[0]):
            stage = replace(self._latest[1], name=name)
        else:
            stage = self._measure(name, snapshot, problems)
        self._latest = snapshot, stage
        if name in LAST_STAGES:
            stage = replace(stage, skipped=self._noise_out_of_reach(snapshot) | stage.skipped)
        self.stages[name] = stage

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
                "rewrites": [rewrite.name for rewrite in self._rewrites],
            }
        )

    def _logical_wires(self, snapshot: Snapshot) -> tuple[int, ...]:
        inputs = self._origin.input_wires
        return tuple(snapshot.wires[qubit] for qubit in inputs or range(snapshot.num_inputs))

    def _lower(self, snapshot: Snapshot) -> _Figures:
        wires = self._logical_wires(snapshot)
        program = lower(snapshot.circuit, logical_wires=wires, parameters=self._parameters)
        return _Figures(program, snapshot.wires)

    def _measure(self, name: str, snapshot: Snapshot, skipped: dict[str, Skip]) -> Stage:
        wanted = self._wanted(snapshot)
        found: dict[str, Any] = {}
        with (
            skipping(skipped, "fidelity", *wanted),
            progress(f"Measuring the {name} circuit", len(wanted)) as advance,
        ):
            own = shared = self._lower(snapshot)
            with skipping(skipped, "fidelity"):
                found["fidelity"], found["changed"], shared = self._check(snapshot, own)
                if self._keeps_value_only:
                    found["changed"] = bool(self._value_changed(own.program))
            if found.get("fidelity", 1) is None:
                too_large = "The circuit is too large to simulate within work_limit."
                skipped["fidelity"] = Skip(too_large, "work")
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
        size = count_resources(name, snapshot.circuit, self._logical_wires(snapshot))
        return replace(size, skipped=skipped, **found)

    def _wanted(self, snapshot: Snapshot) -> list[str]:
        wanted = [m for m in self._settings.measures if not MEASURES[m].noisy]
        if self._settings.initial_point is not None or self._sculpting:
            wanted.append("start")
        noisy = [m for m in self._settings.measures if MEASURES[m].noisy]
        return wanted + noisy if noisy and self._runs_on_device(snapshot) else wanted

    def _runs_on_device(self, snapshot: Snapshot) -> bool:
        if self._target is None or not noise_source(self._target).is_noisy:
            return False
        # Before layout, wires are not physical qubits, even if all gates happen to be native.
        physical = (
            snapshot.laid_out
            or self._origin.input_wires is not None
            or not (self._device and self._device.couplers)
            or (self._origin.target is None and self._settings.noise is not None)
        )
        return physical and isa_fault(snapshot.circuit, self._target, angles=False) is None

    def _noise_out_of_reach(self, snapshot: Snapshot) -> dict[str, Skip]:
        """Say why the user's own `noise` goes unused, if the circuit does not fit it."""
        noise = self._settings.noise
        if noise is None or not (fault := isa_fault(snapshot.circuit, noise, angles=False)):
            return {}
        reason = Skip(f"The circuit is not in the instruction set of the noise: {fault}.", "input")
        return {m: reason for m in self._settings.measures if MEASURES[m].noisy}

    def _depends_on_state_alone(self, name: str) -> bool:
        measure = MEASURES.get(name, CONDITIONING)  # The start holds a conditioning.
        return measure.depends_on_state_alone(measure.options(self._settings))

    def _check(
        self, snapshot: Snapshot, own: _Figures
    ) -> tuple[float | None, bool | None, _Figures]:
        """Return the fidelity, whether the state changed, and the figures that `own` can share."""
        if snapshot is self._reference:
            self._figures = [own]
            return 1.0, False, own
        if not self._figures:
            self._figures = [self._lower(self._reference)]
        reference, *others = self._figures
        rows = self._check_rows(reference.program)
        with work_limit(self._settings.work_limit):
            result = reference.compare(own, rows)
            if result.identical:
                shared = reference
            elif others and others[-1].compare(own, rows).identical:
                shared = others[-1]
            else:
                shared = own
                self._figures.append(own)
        return result.fidelity, result.changed, shared

    @property
    def _keeps_value_only(self) -> bool:
        return any(rewrite.keeps == "value" for rewrite in self._rewrites)

    def _value_changed(self, program: Program) -> bool:
        programs = self._figures[0].program, program
        rows, values = self._check_rows(programs[0]), []
        for each in programs:
            observable = wire_observable(each, self._settings.observable, "logical")
            values.append(simulator(each).expectations([observable]).values(rows))
        return np.ptp(values, axis=0).max() > FIDELITY_TOLERANCE * abs(observable.coeffs).sum()

    def _check_rows(self, program: Program) -> np.ndarray:
        """Prefer uniform angles: a narrow distribution, such as all zeros, would hide a change."""
        seed = self._settings.seed
        rows = Sampler(self._parameters, None, seed).rows(0, CHECK_SAMPLES)
        try:
            program.angles.evaluate(rows)
        except InputError:  # An angle such as arcsin(x) is not defined there.
            return Sampler(self._parameters, self._settings.distribution, seed).rows(
                0, CHECK_SAMPLES
            )
        return rows

    def _evaluate(self, name: str, program: Program) -> object:
        measure = MEASURES.get(name, GRADIENT_VARIANCE)  # The start holds a gradient.
        options = measure.options(self._settings)
        require_parameters(program)
        if name == "start":
            if self._start_row is None:
                self._start_row = starting_row(self._parameters, self._settings)
            return measure_start(program, self._start_row, self._settings)
        if measure.noisy:
            options["noise"] = self._target
        return measure.evaluate(program, options, self._settings.work_limit)

    def _follow(self, stage: str, rewrite: Rewrite) -> None:
        """Bind the reference as the pass bound the circuit, which makes that no change."""
        unbound = self._reference
        self._rewrite = rewrite
        self._reference = replace(unbound, circuit=rewrite.apply(unbound.circuit))
        self._latest, self._figures = None, []
        self._rewrites.append(rewrite)

        trainable = [
            self._parameters[i] for i in parameter_columns(self._parameters, self._settings.wrt)
        ]
        weights = [p for p in trainable if p.name not in rewrite.inputs]
        self._settings = replace(self._settings, wrt=weights)
        if not (rewrite.offsets or rewrite.centred):
            return
        self._sculpting = Sculpting(stage, None, None)
        before, self._start_row, after = sculpted_rows(self._parameters, self._settings, rewrite)
        program = self._lower(unbound).program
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
