"""The measures as analysis passes."""

import inspect
from typing import ClassVar, Unpack

from qiskit.circuit import QuantumCircuit
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import PropertySet
from qiskit.transpiler import AnalysisPass

from .._compat import NeverEqual
from .._ir import lower
from .._util.checks import check_number, split_options
from .._util.seeds import resolve_seed
from ..measures import CONDITIONING, EXPRESSIBILITY, GRADIENT_VARIANCE, Measure
from ..report import skipping
from ..typing import ObservableLayout, ValuesLike, VarianceMethod
from .options import SettingKeywords, current_settings
from .wires import input_wires, logical_wires, on_logical_qubits


class PassKeywords(SettingKeywords, total=False):
    """A pass takes those of these keywords that its measure takes, and `work_limit`."""

    values: ValuesLike | None
    method: VarianceMethod
    observable_layout: ObservableLayout | None


class _MeasurePass(AnalysisPass, metaclass=NeverEqual):
    measure: ClassVar[Measure]

    def __init__(self, **options: Unpack[PassKeywords]) -> None:
        super().__init__()
        _, *keywords = inspect.signature(self.measure.function).parameters
        given, limits = split_options(options, keywords, ["work_limit"])
        settings = current_settings()
        limit = limits.get("work_limit", settings.work_limit)
        self.work_limit = check_number("work_limit", limit, positive=True)
        self.options = self.measure.options(settings) | given
        if "noise" in options:
            self.options["noise"] = current_settings({"noise": options["noise"]}).noise

    def run(self, dag: DAGCircuit) -> None:
        properties, name = self.property_set, self.measure.name
        options = dict(self.options)
        if options.get("seed") is None:
            properties["fsmetric_seed"] = resolve_seed(properties["fsmetric_seed"])
            options["seed"] = properties["fsmetric_seed"]
        skipped = properties.setdefault("fsmetric_skipped", {})
        skipped.pop(name, None)
        key = f"fsmetric_{name}"
        properties[key] = None
        with skipping(skipped, name):
            wires = logical_wires(dag, properties)
            if inputs := input_wires():
                if "observable" in options and options.get("observable_layout") is None:
                    given = options["observable"]
                    options["observable"] = on_logical_qubits(given, len(wires), inputs)
                wires = [wires[wire] for wire in inputs]
            program = lower(dag_to_circuit(dag), logical_wires=wires)
            properties[key] = self.measure.evaluate(program, options, self.work_limit)

    def __call__(
        self, circuit: QuantumCircuit, property_set: PropertySet | None = None
    ) -> QuantumCircuit:
        """Measure a circuit, and return it with the layout that a PassManager would drop."""
        known = PropertySet()
        super().__call__(circuit, known)
        if property_set is not None:
            property_set.update(known)
        return circuit.copy()


class FSMetricAnalysis(_MeasurePass):
    """Write `conditioning` of the circuit to `property_set["fsmetric_conditioning"]`.

    The keywords are those of `conditioning`, and `work_limit`; defaults come from `settings`.
    A figure out of reach is None, with the reason in `property_set["fsmetric_skipped"]`.

    Args:
        options: The keywords of `conditioning`, and `work_limit`, with defaults from
            `settings`.

    Raises:
        InputError: For a keyword that is misspelt.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> found = {}
        >>> measure = fsm.FSMetricAnalysis(samples=8, seed=0)
        >>> _ = measure(fsm.ansatz.hea_ring(2, reps=1), found)
        >>> found["fsmetric_conditioning"].samples
        8
    """

    measure = CONDITIONING


class ExpressibilityAnalysis(_MeasurePass):
    """Like `FSMetricAnalysis`, for `expressibility` and "fsmetric_expressibility".

    Args:
        options: The keywords of `expressibility`, and `work_limit`, with defaults from
            `settings`.

    Raises:
        InputError: For a keyword that is misspelt.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> found = {}
        >>> measure = fsm.ExpressibilityAnalysis(pairs=100, seed=0)
        >>> _ = measure(fsm.ansatz.hea_ring(2, reps=1), found)
        >>> found["fsmetric_expressibility"].pairs
        100
    """

    measure = EXPRESSIBILITY


class GradientVarianceAnalysis(_MeasurePass):
    """Like `FSMetricAnalysis`, for `gradient_variance` and "fsmetric_gradient_variance".

    Args:
        options: The keywords of `gradient_variance`, and `work_limit`, with defaults from
            `settings`.

    Raises:
        InputError: For a keyword that is misspelt.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> found = {}
        >>> measure = fsm.GradientVarianceAnalysis(observable="IZ", seed=0)
        >>> _ = measure(fsm.ansatz.hea_ring(2, reps=1), found)
        >>> found["fsmetric_gradient_variance"].live
        1
    """

    measure = GRADIENT_VARIANCE
