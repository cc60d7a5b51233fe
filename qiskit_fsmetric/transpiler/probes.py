"""Passes that add the circuit as it stands to the report in its metadata."""

import contextlib
import copy

from qiskit.dagcircuit import DAGCircuit
from qiskit.exceptions import QiskitError
from qiskit.passmanager import PropertySet, Task
from qiskit.transpiler import AnalysisPass, PassManager

from .._compat import run_on_dag
from ..report import METADATA_KEY
from .declaration import REWRITE
from .options import Settings
from .recorder import Recorder
from .snapshot import Origin, Snapshot

RECORDER = "fsmetric_recorder"


class Probe(AnalysisPass):
    """Record the circuit as the output of `stage`. The first probe of a run sets the reference."""

    def __init__(self, stage: str, settings: Settings, origin: Origin) -> None:
        super().__init__()
        self.stage = stage
        self.settings = settings
        self.origin = origin

    def run(self, dag: DAGCircuit) -> None:
        properties = self.property_set
        snapshot, rewrite = Snapshot.of(dag, properties), properties[REWRITE]
        if properties[RECORDER] is None:
            properties[RECORDER] = Recorder(self.settings, self.origin, snapshot, rewrite)
        recorder = properties[RECORDER]
        recorder.record(self.stage, snapshot, rewrite)
        # A new dict, since the old one is shared with the user's input circuit.
        dag.metadata = {**(dag.metadata or {}), METADATA_KEY: recorder.stored_report()}


class EntryProbe(Probe):
    """Record what a stage receives as the output of `stage`, unless that is recorded already."""

    def run(self, dag: DAGCircuit) -> None:
        recorder = self.property_set[RECORDER]
        if recorder is None or self.stage not in recorder.stages:
            super().run(dag)
        else:
            recorder.follow(self.stage, self.property_set[REWRITE])


class SchedulingProbe(AnalysisPass):
    """Run the probed scheduling stage on a copy, and keep only its report.

    No plugin runs after scheduling, and naming ours there would displace the user's method.
    """

    def __init__(self, probed_scheduling: PassManager) -> None:
        super().__init__()
        self.probed_scheduling = probed_scheduling

    def run(self, dag: DAGCircuit) -> None:
        properties = PropertySet(self.property_set)
        # If scheduling fails, the real stage is about to say why.
        with contextlib.suppress(QiskitError):
            scheduled, _ = run_on_dag(self.probed_scheduling, copy.deepcopy(dag), properties)
            dag.metadata = {**dag.metadata, METADATA_KEY: scheduled.metadata[METADATA_KEY]}


def chain(*parts: PassManager | Task | None) -> PassManager:
    """Join passes and pass managers into a new one. (Qiskit's `+` changes its left operand.)"""
    joined = PassManager()
    for part in parts:
        if isinstance(part, PassManager):
            joined.append(list(part.to_flow_controller().tasks))
        elif part is not None:
            joined.append(part)
    return joined
