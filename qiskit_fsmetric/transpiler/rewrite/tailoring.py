"""`tailor`: the circuit that gives an observable's values with the most signal left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.primitives import BindingsArray, ObservablesArray
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target

from ..._billing import count_bases
from ..._compat import EstimatorPub, fold_rzz
from ..._ir import (
    as_program,
    bounds_rzz,
    is_measurement,
    observable_list,
    parameter_columns,
    parameter_rows,
    read_roles,
    wire_observable,
)
from ..._util.checks import check_number
from ..._util.seeds import resolve_seed
from ..._util.text import with_error
from ...cost import duration
from ...errors import InputError
from ...typing import (
    DistributionLike,
    InputsLike,
    ObservableLayout,
    ObservableLike,
    ParametersLike,
    ValuesLike,
)
from ..options import Settings
from .form import Form
from .placing import Placer
from .selection import Finalist, Selection

QUICK_EFFORT = 0.05
_MOST_EFFORT = 1000.0


@dataclass(frozen=True)
class Footprint:
    """What a circuit and its observables cost on a device.

    Attributes:
        retained: The share of the gradient's mean square that survives the noise. None if there is
            no gradient, or if the circuit is too wide or too noisy to measure it quickly.
        retained_stderr: Its standard error.
        two_qubit_gates: The native gates on two qubits.
        bases: The circuits that measure the observables at one point.
        seconds: The QPU time that resolves one whole gradient by the parameter-shift rule, as in
            `gradient_variance`. None where `retained` is.
    """

    retained: float | None
    retained_stderr: float | None
    two_qubit_gates: int
    bases: int
    seconds: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Tailored:
    """The result of `tailor`.

    `circuit` need not prepare the original state. Only `observable` has the original's value on it.

    Attributes:
        circuit: In the device's instruction set, in those of the original Parameters that matter.
        observable: On the device's wires; a list if a list was given.
        before: The figures of Qiskit's level 3, or of the given circuit if that was transpiled.
        after: The figures of `circuit`.
        steps: What was done, in words. Empty if nothing was better than `before`.
        parameters: The original circuit's, in the order in which `pub` takes their values.
        seed: Repeats the result.
    """

    circuit: QuantumCircuit
    observable: SparsePauliOp | list[SparsePauliOp]
    before: Footprint
    after: Footprint
    steps: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    seed: int
    _folds_rzz: bool = field(default=False)

    def pub(self, values: ValuesLike = ()) -> EstimatorPub:
        """Return a PUB for any EstimatorV2.

        Args:
            values: An array (..., P) in the order of the original circuit's parameters, or a
                mapping by Parameter.

        Returns:
            A PUB whose results have the shape (...), or (..., observables) for a list.

        Raises:
            InputError: If the values do not fit the original circuit.
        """
        rows, shape = parameter_rows(self.parameters, values)
        shape += (1,) * isinstance(self.observable, list)
        own, column_of = self.circuit.parameters, {p: k for k, p in enumerate(self.parameters)}
        kept = rows[:, [column_of[p] for p in own]].reshape(*shape, len(own))
        bindings = BindingsArray({tuple(own): kept} if own else None, shape=shape)
        pub = EstimatorPub(self.circuit, ObservablesArray(self.observable), bindings)
        # The folding does not depend on the backend, and a real one would hold credentials.
        return fold_rzz(pub, BasicSimulator()) if self._folds_rzz else pub

    def __repr__(self) -> str:
        rows = [("", "retained", "two-qubit gates", "bases", "QPU time of a gradient")]
        for name, side in (("before", self.before), ("after", self.after)):
            share = side.retained and with_error(side.retained, side.retained_stderr or 0.0)
            time = "unknown" if side.seconds is None else duration(side.seconds)
            rows.append(
                (name, share or "unknown", f"{side.two_qubit_gates:,}", str(side.bases), time)
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        steps = "; ".join(self.steps) or "nothing, since no rewrite was better"
        return "\n".join([*lines, f"Done: {steps}."])


def tailor(
    circuit: QuantumCircuit,
    observable: ObservableLike | Sequence[ObservableLike],
    backend: BackendV2 | Target,
    *,
    wrt: ParametersLike | None = None,
    inputs: InputsLike | None = None,
    distribution: DistributionLike | None = None,
    observable_layout: ObservableLayout | None = None,
    effort: float = 1.0,
    seed: int | None = None,
) -> Tailored:
    """Rewrite and transpile a circuit so that its gradient takes the least QPU time on a device.

    The result has the same expectation value as a function of the circuit's Parameters. Several
    rewrites are tried, and Qiskit's level 3 and the trainable layout compete with them.

    Args:
        circuit: A logical or transpiled circuit. Final measurements are dropped.
        observable: A sum of Pauli strings, or a list of them that are measured together.
        backend: The device, or its Target.
        wrt: The trainable parameters. The default is all but the `inputs`.
        inputs: The parameters that take data; with their data, `(parameters, rows)`.
        distribution: Where the gradient is judged: "uniform" angles, the default; "small";
            `(low, high)`; or a mapping by Parameter. The result is right at all values.
        observable_layout: For a transpiled circuit, "logical" or "physical", where the
            observable's width does not tell.
        effort: Scales the work of the searches. 0.05 gives a quick idea of the gain.
        seed: Fixes the result. One is drawn and recorded if none is given.

    Returns:
        The circuit and the observable to run, with the figures before and after.

    Raises:
        InputError: If an argument does not fit the circuit, or the circuit not the device.
        UnsupportedCircuitError: If the circuit measures or resets before its end.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> from qiskit_ibm_runtime.fake_provider import FakeManilaV2
        >>> result = tailor(real_amplitudes(4, "linear", reps=1), "IIIZ", FakeManilaV2(), seed=0)
        >>> result.before.two_qubit_gates, result.after.two_qubit_gates
        (3, 1)
    """
    given = observable_list(observable)
    roles = read_roles(as_program(circuit).parameters, wrt, inputs, distribution)
    settings = Settings(wrt=roles.wrt, distribution=roles.distribution, seed=resolve_seed(seed))
    selection = select_forms(circuit, given, backend, settings, effort, observable_layout)
    best = selection.best()
    is_list = len(given) != 1 or given[0] is not observable
    return Tailored(
        best.form.circuit,
        best.form.observables if is_list else best.form.observables[0],
        _footprint(selection.default),
        _footprint(best),
        best.form.steps,
        tuple(circuit.parameters),
        best.placer.seed,
        bounds_rzz(best.placer.target) and "rzz" in best.form.circuit.count_ops(),
    )


def select_forms(
    circuit: QuantumCircuit,
    observables: Sequence[ObservableLike],
    backend: BackendV2 | Target,
    settings: Settings,
    effort: float = 1.0,
    observable_layout: ObservableLayout | None = None,
    *,
    most_bases: int | None = None,
) -> Selection:
    """Prepare `tailor` for callers in the package, who need `.best().form` and no figures.

    Of the settings only `wrt`, `distribution` and `seed` count, the first two in their long forms.
    Rewrites that need more than `most_bases` measurement bases are left out.
    """
    if check_number("effort", effort, positive=True) > _MOST_EFFORT:
        raise InputError(f"effort must be at most {_MOST_EFFORT:g}, not {effort:g}.")
    if not isinstance(backend, BackendV2 | Target):
        raise InputError(f"backend must be a backend or a Target, not {type(backend).__name__}.")
    if not observables or any(each is None for each in observables):
        raise InputError("tailor needs an observable, since it keeps only that one's value.")
    program = as_program(circuit)
    if settings.wrt is not None:
        parameter_columns(program.parameters, settings.wrt)
    operators = [wire_observable(program, each, observable_layout) for each in observables]
    own = Settings(wrt=settings.wrt, distribution=settings.distribution)
    seed = resolve_seed(settings.seed)
    placer = Placer(backend, replace(own, seed=seed), seed)
    return Selection(Form(_unmeasured(program.circuit), operators), placer, effort, most_bases)


def _unmeasured(circuit: QuantumCircuit) -> QuantumCircuit:
    bare = circuit.copy_empty_like()
    for item in circuit.data:
        if not is_measurement(item.name):
            bare.append(item, copy=False)
    bare.remove_final_measurements()  # The barriers before them, and the classical bits.
    return bare


def _footprint(finalist: Finalist) -> Footprint:
    form, variance = finalist.form, finalist.variance
    counts = form.two_qubit_gates, count_bases(form.observables)
    if variance is None or variance.retained is None or variance.retained_stderr is None:
        return Footprint(None, None, *counts, None)
    return Footprint(variance.retained, variance.retained_stderr, *counts, variance.seconds)
