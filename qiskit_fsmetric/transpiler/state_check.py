"""Whether a stage's circuit still does what the first one did."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, TypedDict

import numpy as np

from .._ir import Program, leaves, wire_observable
from .._sim import (
    FIDELITY_TOLERANCE,
    Comparison,
    InputStates,
    Meter,
    compare,
    same_counts,
    simulator,
)
from .._util.limits import require_work, work_limit
from ..errors import InputError, UnsupportedCircuitError
from ..measures import Sampler
from .options import Settings
from .snapshot import Snapshot

CHECK_SAMPLES = 3


class Lowered(NamedTuple):
    snapshot: Snapshot
    program: Program


class Outcome(TypedDict, total=False):
    """The fields of `Stage` that the check fills in."""

    fidelity: float | None
    changed: bool | None
    counts_only: bool
    misread_bits: tuple[int, ...]


@dataclass(frozen=True)
class _Known:
    """A circuit that was checked, and the earliest program that is identical to it."""

    circuit: Lowered
    result: Comparison
    twin: Program


class StateCheck:
    """Compares circuits with one reference, each within the settings' work limit."""

    def __init__(self, reference: Lowered, settings: Settings, keeps_value_only: bool) -> None:
        self._reference, self._settings = reference, settings
        self._keeps_value_only = keeps_value_only
        self._rows = _check_rows(reference.program, settings)
        self._last = _Known(reference, Comparison(1.0, False, True), reference.program)

    def run(self, circuit: Lowered) -> tuple[Outcome, Program]:
        """Return the outcome, and the earliest program whose ideal figures this one shares."""
        meter = Meter()
        with work_limit(self._settings.work_limit):
            self._last = known = self._compare_states(circuit, meter)
            outcome = Outcome(fidelity=known.result.fidelity, changed=known.result.changed)
            if self._keeps_value_only:
                outcome["changed"] = outcome["changed"] is not False and self._value_changed(
                    circuit
                )
            elif self._reference.snapshot.readouts:
                outcome |= self._compare_counts(circuit, known.result, meter)
        return outcome, known.twin

    def _compare_states(self, circuit: Lowered, meter: Meter) -> _Known:
        last, reference = self._last, self._reference
        random = self._settings.input_states == "random"
        if random and any(name == "reset" for name, _, _ in leaves(circuit.snapshot.circuit)):
            raise UnsupportedCircuitError("A reset discards the random input state.")
        # Most stages only move or rename what the one before left, and so inherit its result.
        differed = last.twin is not reference.program
        if differed and self._compare(last.circuit, circuit, meter, simulate=False).identical:
            return replace(last, circuit=circuit)
        result = self._compare(reference, circuit, meter, simulate=not self._keeps_value_only)
        return _Known(circuit, result, (reference if result.identical else circuit).program)

    def _compare(
        self, earlier: Lowered, later: Lowered, meter: Meter, *, simulate: bool
    ) -> Comparison:
        """Compare on all wires of the earlier circuit, since it may have ancillas of its own."""
        width = len(earlier.snapshot.wires)
        first, second = (
            replace(program, logical_wires=snapshot.wires[:width])
            for snapshot, program in (earlier, later)
        )
        random = self._settings.input_states == "random"
        inputs = self._random_inputs(earlier, later) if random else None
        return compare(first, second, self._rows, inputs=inputs, meter=meter, simulate=simulate)

    def _random_inputs(self, earlier: Lowered, later: Lowered) -> InputStates:
        count = earlier.snapshot.num_inputs
        rng = np.random.default_rng(self._settings.seed)
        wires = earlier.snapshot.starts[:count], later.snapshot.starts[:count]
        return InputStates(wires, rng.uniform(0, 2 * np.pi, (CHECK_SAMPLES, 2 * count)))

    def _compare_counts(self, circuit: Lowered, state: Comparison, meter: Meter) -> Outcome:
        """Judge a measured circuit by its classical bits, which are all that a user gets of it."""
        first, second = self._reference.snapshot, circuit.snapshot
        before, after = _qubits_read(first), _qubits_read(second)
        misread = tuple(sorted({bit for bit, _ in before.items() ^ after.items()}))
        if state.changed is False and not misread:
            return Outcome()
        if before.keys() == after.keys():
            # A bit may read another qubit if a swap before it was dropped. A symmetric state would
            # excuse any such move, so it has to be right on other inputs too.
            random = misread or self._settings.input_states == "random"
            if same_counts(
                (self._reference.program, circuit.program),
                (first.starts, second.starts),
                ([first.readouts[bit] for bit in before], [second.readouts[bit] for bit in before]),
                self._rows,
                self._random_inputs(self._reference, circuit) if random else None,
                meter,
            ):
                return Outcome(changed=False, counts_only=True)
        return Outcome(changed=True, misread_bits=misread) if misread else Outcome()

    def _value_changed(self, circuit: Lowered) -> bool:
        values = []
        for program in (self._reference.program, circuit.program):
            observable = wire_observable(program, self._settings.observable, "logical")
            cost = simulator(program).expectations([observable])
            require_work(2 * CHECK_SAMPLES * cost.work, "The check of the observable's value")
            values.append(cost.values(self._rows))
        return bool(
            np.ptp(values, axis=0).max() > FIDELITY_TOLERANCE * abs(observable.coeffs).sum()
        )


def _qubits_read(snapshot: Snapshot) -> dict[int, int | None]:
    qubit_on = {wire: qubit for qubit, wire in enumerate(snapshot.wires)}
    return {bit: qubit_on.get(wire) for bit, wire in snapshot.readouts.items()}


def _check_rows(program: Program, settings: Settings) -> np.ndarray:
    """Prefer uniform angles: a narrow distribution, such as all zeros, would hide a change."""
    rows = Sampler(program.parameters, None, settings.seed).rows(0, CHECK_SAMPLES)
    try:
        program.angles.evaluate(rows)
    except InputError:  # An angle such as arcsin(x) is not defined there.
        sampler = Sampler(program.parameters, settings.distribution, settings.seed)
        return sampler.rows(0, CHECK_SAMPLES)
    return rows
