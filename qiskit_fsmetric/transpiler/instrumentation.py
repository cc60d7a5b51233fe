"""Probes for a pass manager that the user built."""

from collections.abc import Iterator
from typing import Unpack

from qiskit.passmanager import Task
from qiskit.transpiler import PassManager, StagedPassManager, Target

from ..errors import InputError
from .options import SettingKeywords, Settings, current_settings
from .probes import EntryProbe, Probe, chain
from .snapshot import Origin


def instrument(pass_manager: PassManager, **settings: Unpack[SettingKeywords]) -> PassManager:
    """Return a copy of `pass_manager` whose output circuits carry a `Report`.

    A StagedPassManager is probed at its start ("logical") and after every stage, including that
    stage's `post_` passes. A plain one is probed at its start and its end ("output").
    The keywords are those of `Settings`. An input circuit that is already transpiled is read
    through its layout.
    """
    if not isinstance(pass_manager, PassManager):
        raise InputError(f"Expected a PassManager, not a {type(pass_manager).__name__}.")
    return add_probes(pass_manager, current_settings(settings), Origin(find_target(pass_manager)))


def add_probes(pass_manager: PassManager, settings: Settings, origin: Origin) -> PassManager:
    """Do the work of `instrument`."""
    start = EntryProbe("logical", settings, origin)
    if isinstance(pass_manager, StagedPassManager):
        slots = {slot: getattr(pass_manager, slot) for slot in pass_manager.expanded_stages}
        slots = {slot: chain(part) for slot, part in slots.items() if part is not None}
        first = f"pre_{pass_manager.stages[0]}"
        slots[first] = chain(start, slots.get(first))
        for stage in pass_manager.stages:
            slot = f"post_{stage}"
            slots[slot] = chain(slots.get(slot), Probe(stage, settings, origin))
        probed: PassManager = StagedPassManager(pass_manager.stages, **slots)
    else:
        probed = chain(start, pass_manager, Probe("output", settings, origin))
    probed.max_iteration = pass_manager.max_iteration
    return probed


def find_target(pass_manager: PassManager) -> Target | None:
    """Return the first Target that a pass holds: a pass manager does not know its own."""
    return next(_targets(pass_manager.to_flow_controller()), None)


def _targets(task: Task) -> Iterator[Target]:
    for value in getattr(task, "__dict__", {}).values():
        if isinstance(value, Target) and value.num_qubits:
            yield value
    for inner in getattr(task, "tasks", ()):
        yield from _targets(inner)
