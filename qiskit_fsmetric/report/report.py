"""What every transpiler stage did to a circuit."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qiskit.circuit import Parameter, QuantumCircuit

from .._io.container import Header
from .._io.files import write_atomically
from .._util.text import printable
from ..errors import InputError, StateChangedError
from ..typing import FilePath
from . import storage, verdict
from .stage import LAST_STAGES, Transcript, count_resources

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Report(Transcript):
    """Measures of a circuit after each transpiler stage, all on the same samples.

    Attributes:
        circuit: The transpiled circuit, which carries this report in its metadata.
        name: The name of the input circuit.
        num_qubits: The number of logical qubits.
        stages: By name, in the order in which they ran.
        sculpting: The starting point before and after `init_method="sculpture"`.
        rewrites: The names of the passes that changed the circuit on purpose.
        rewrite_steps: What those passes did, in their own words.
        input_states: What the state check started from: "zero" or "random".
        tailoring: What a quick `tailor` gains. `analyze` tries it on small, noisy circuits.
        seed: The seed of the samples, which all stages share.
        device: The device that the circuit was transpiled for, if any.
    """

    circuit: QuantumCircuit

    @classmethod
    def from_circuit(
        cls, circuit: QuantumCircuit, *, parameters: Iterable[Parameter] = ()
    ) -> Report:
        """Read the report that the plugins or `instrument` left in a circuit's metadata.

        Results name the circuit's own Parameters. Give the logical circuit's `parameters` to get
        back those that were lost or bound as well.
        """
        if not isinstance(circuit, QuantumCircuit):
            raise InputError(f"Expected one QuantumCircuit, not a {type(circuit).__name__}.")
        if storage.METADATA_KEY not in circuit.metadata:
            raise InputError(
                "The circuit carries no report. "
                "Transpile it with **ALL_STAGES or an instrumented pass manager, or use analyze."
            )
        stored = circuit.metadata[storage.METADATA_KEY]
        try:
            report = cls(
                circuit=circuit, **storage.restore(stored, [*parameters, *circuit.parameters])
            )
            # Version 1 counted a box as one gate.
            counted_alike = stored["version"] > 1 or "box" not in circuit.count_ops()
            stale = counted_alike and report._is_stale()
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"The circuit's report is damaged: {error!r}.") from error
        if stale:
            raise InputError(
                "The circuit's two-qubit gates are not those that its report describes: "
                "it was changed or transpiled again without measuring."
            )
        return report

    def _is_stale(self) -> bool:
        """Metadata outlives any edit of a circuit, so a report can end up on another one."""
        final = self.final
        if final.name not in LAST_STAGES:
            return False
        now = count_resources(final.name, self.circuit, final.wires)
        return (now.two_qubit_gates, now.used_couplers) != (
            final.two_qubit_gates,
            final.used_couplers,
        )

    @property
    def verdict(self) -> str:
        """What the figures mean, one finding to a line."""
        return "\n".join(finding.text for finding in verdict.findings(self))

    def assert_unchanged(self) -> None:
        """Raise `StateChangedError` unless every stage is known to have kept the logical state."""
        unchanged = all(stage.changed is False for stage in self.stages.values())
        if not unchanged or self.first.name != "logical":
            raise StateChangedError(printable(verdict.state_finding(self).text))

    def to_dict(self) -> Header:
        """Return the report as plain, finite JSON data."""
        fields = {name: value for name, value in vars(self).items() if name != "circuit"}
        summary = {"first_change": self.first_change, "verdict": self.verdict}
        return {"version": storage.FORMAT_VERSION, **summary, **storage.readable(fields)}

    def plot(self) -> Figure:
        """Draw the verdict, what changed by stage, the noise on the device and the geometry."""
        from .plot import plot_report

        return plot_report(self)

    def save_html(self, path: FilePath) -> None:
        """Write table, verdict and figure as one self-contained page."""
        from .html import report_page

        write_atomically(path, report_page(self))

    def __repr__(self) -> str:
        from .text import report_text

        return report_text(self)

    def _repr_html_(self) -> str:
        from .html import report_fragment

        return report_fragment(self)
