"""Looks at each pass of a stage: what it declared and, on request, what it changed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import FlowControllerLinear, PassManagerState, PropertySet
from qiskit.transpiler import PassManager
from qiskit.transpiler.basepasses import BasePass
from qiskit.transpiler.passes import ApplyLayout

from .._ir import without_boxes
from .declaration import REWRITE
from .probes import RECORDER
from .recorder import Recorder
from .snapshot import Snapshot


class PassWatcher(FlowControllerLinear):
    """Runs the passes of one stage, in loops too. With `rows`, each change gets a report's row."""

    def __init__(self, passes: PassManager, stage: str, rows: bool) -> None:
        super().__init__(passes.to_flow_controller().tasks)
        self.stage, self.rows = stage, rows

    def execute(
        self,
        passmanager_ir: DAGCircuit,
        state: PassManagerState,
        callback: Callable[..., None] | None = None,
    ) -> tuple[DAGCircuit, PassManagerState]:
        properties = state.property_set
        watch = _Watch(properties[RECORDER], self.stage, properties["layout"])

        def after_each(**details: object) -> None:
            properties[RECORDER].follow(self.stage, properties[REWRITE])
            if self.rows:
                watch.look(details["task"], details["passmanager_ir"], properties)
            if callback:
                callback(**details)

        return super().execute(passmanager_ir, state, after_each)


class _Watch:
    def __init__(self, recorder: Recorder, stage: str, layout: object) -> None:
        self._recorder, self._stage, self._layout = recorder, stage, layout

    def look(self, finished: BasePass, dag: DAGCircuit, properties: PropertySet) -> None:
        last = self._recorder.latest
        if (
            last.laid_out
            or properties["layout"] is None
            or self._applied(finished, dag, properties)
        ):
            snapshot = Snapshot.of(dag, properties)
        else:
            # The layout is only chosen. The qubits are where they were, with ancillas after them.
            bare = Snapshot.of(dag, PropertySet(num_input_qubits=last.num_inputs))
            added = bare.wires[len(last.wires) :]
            snapshot = replace(bare, starts=last.starts + added, wires=last.wires + added)
        self._layout = properties["layout"]
        if not snapshot.repeats(last):
            self._recorder.record_pass(finished.name(), self._stage, snapshot)

    def _applied(self, finished: BasePass, dag: DAGCircuit, properties: PropertySet) -> bool:
        """Whether the DAG's qubits have just become the device's. Qiskit does not record that."""
        layout = properties["layout"]
        if isinstance(finished, ApplyLayout) or dag.qubits[0] not in layout.get_virtual_bits():
            return True
        # The device's register can equal the circuit's. A pass such as SabreLayout does it all.
        before = self._recorder.latest.circuit.data
        return layout is not self._layout and without_boxes(dag_to_circuit(dag)).data != before
