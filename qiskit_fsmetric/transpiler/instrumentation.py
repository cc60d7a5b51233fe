"""Probes for a pass manager that the user built."""

from collections.abc import Iterator
from typing import Unpack

from qiskit.passmanager import Task
from qiskit.transpiler import PassManager, StagedPassManager, Target

from ..errors import InputError
from .options import SettingKeywords, Settings, current_settings
from .pass_watcher import PassWatcher
from .probes import EntryProbe, Probe, chain
from .snapshot import Origin


def instrument(
    pass_manager: PassManager, *, every_pass: bool = False, **settings: Unpack[SettingKeywords]
) -> PassManager:
    """Return a copy of `pass_manager` whose output circuits carry a `Report`.

    A StagedPassManager is probed at its start ("logical") and after every stage, including that
    stage's `post_` passes. A plain one is probed at its start and its end ("output").
    An input circuit that is already transpiled is read through its layout.

    Args:
        pass_manager: It is left as it is.
        every_pass: Also give a row to each pass that changed the circuit or its layout, so that
            `Report.first_change` names the pass at fault.
        settings: The keywords of `Settings`.

    Returns:
        The pass manager with probes. `Report.from_circuit` reads the report of each output.

    Raises:
        InputError: For a setting that is misspelt or not valid.

    Example:
        >>> from qiskit.transpiler import PassManager
        >>> from qiskit.transpiler.passes import RemoveFinalMeasurements
        >>> import qiskit_fsmetric as fsm
        >>> circuit = fsm.ansatz.hea_ring(2, 1).measure_all(inplace=False)
        >>> manager = PassManager(RemoveFinalMeasurements())
        >>> probed = fsm.instrument(manager, every_pass=True, measures=())
        >>> fsm.Report.from_circuit(probed.run(circuit)).first_change
        'RemoveFinalMeasurements'
    """
    if not isinstance(pass_manager, PassManager):
        raise InputError(f"Expected a PassManager, not a {type(pass_manager).__name__}.")
    origin = Origin(find_target(pass_manager))
    return add_probes(pass_manager, current_settings(settings), origin, every_pass)


def add_probes(
    pass_manager: PassManager, settings: Settings, origin: Origin, every_pass: bool = False
) -> PassManager:
    """Do the work of `instrument`."""

    def watched(passes: PassManager | None, stage: str) -> PassManager:
        return chain(PassWatcher(passes, stage, every_pass) if passes else None)

    start = EntryProbe("logical", settings, origin)
    if isinstance(pass_manager, StagedPassManager):
        slots = {}
        for stage in pass_manager.stages:
            for slot in (f"pre_{stage}", stage, f"post_{stage}"):
                slots[slot] = watched(getattr(pass_manager, slot), stage)
            slots[f"post_{stage}"].append(Probe(stage, settings, origin))
        first = f"pre_{pass_manager.stages[0]}"
        slots[first] = chain(start, slots[first])
        probed: PassManager = StagedPassManager(pass_manager.stages, **slots)
    else:
        probed = chain(start, watched(pass_manager, "output"), Probe("output", settings, origin))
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
