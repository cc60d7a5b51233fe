"""What a report measures, for callers that cannot pass arguments to a plugin."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.transpiler import CouplingMap, Layout

from .._ir import parameter_list, read_roles
from .._noise import noise_source
from .._util.checks import check_choice, check_count, check_number
from ..measures import MEASURES
from ..typing import (
    APPROXIMATIONS,
    Approximation,
    DistributionLike,
    FilePath,
    InputsLike,
    NoiseLike,
    ObservableLike,
    ParametersLike,
    ValuesLike,
)

if TYPE_CHECKING:
    from ..sculpture import Sculpture


# Compared by identity: Qiskit hashes and compares the arguments of every pass.
@dataclasses.dataclass(frozen=True, eq=False)
class Settings:
    """The settings of `analyze`, `instrument` and the plugins.

    Attributes:
        observable: Cost observable on the input circuit. Default: Z on qubit 0.
        wrt: Trainable parameters. Default: all but the `inputs`.
        inputs: The Parameters that take data, alone or as `(parameters, rows)`.
        distribution: How parameters are sampled: "small", "uniform", `(low, high)` or a mapping.
            Default: uniform on [0, 2π).
        initial_point: Where training starts: values of all parameters, of `wrt`, or a mapping.
        seed: Seed of the samples. Default: drawn once for each run, and recorded.
        measures: Any of "conditioning", "expressibility" and "gradient_variance", each also with
            "noisy_" before it, and "entangling_capability". The state is always checked.
        samples: Samples for the gradient variance.
        conditioning_samples: Samples for the conditioning.
        pairs: Fidelity pairs for the expressibility.
        bins: Histogram bins for the expressibility.
        approx: "full", "block-diag" or "diag" metric.
        noise: A backend, Target, Aer noise model or learned layers, for the noisy measures.
            Default: the device transpiled for.
        work_limit: Most operations for one measure of one stage. Sample counts that are not
            given shrink to fit, and a measure that still does not fit is skipped.
        input_states: What the state check starts the circuits from. "random" is for a pass that
            must be right on any input, and not only on |0…0⟩.
        model, x, meta_scale, task: Arguments of `SculptureBinding`, for `init_method="sculpture"`.
    """

    observable: ObservableLike | None = None
    wrt: ParametersLike | None = None
    distribution: DistributionLike | None = None
    initial_point: ValuesLike | None = None
    seed: int | None = None
    measures: tuple[str, ...] = tuple(name for name, m in MEASURES.items() if m.by_default)
    samples: int | None = None
    conditioning_samples: int | None = None
    pairs: int | None = None
    bins: int | Literal["auto"] = "auto"
    approx: Approximation = "full"
    noise: NoiseLike | None = None
    work_limit: float = 2e10
    model: Sculpture | FilePath | None = None
    x: ArrayLike | None = None
    meta_scale: float | None = None
    task: ValuesLike | None = None
    inputs: InputsLike | None = None
    input_states: Literal["zero", "random"] = "zero"

    def __post_init__(self) -> None:
        for name, least in (("seed", 0), ("samples", 3), ("conditioning_samples", 1), ("pairs", 2)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if self.bins != "auto":
            check_count('bins, unless "auto",', self.bins)
        check_choice("approx", self.approx, APPROXIMATIONS)
        check_number("work_limit", self.work_limit, positive=True)
        if self.meta_scale is not None:
            check_number("meta_scale", self.meta_scale)
        check_choice("input_states", self.input_states, ("zero", "random"))
        listed = isinstance(self.measures, list | tuple | set | frozenset)
        names = self.measures if listed else [self.measures]
        wanted = {check_choice("measure", name, MEASURES) for name in names}
        object.__setattr__(self, "measures", tuple(name for name in MEASURES if name in wanted))
        if self.noise is not None:
            # A backend may hold credentials, and passes are pickled for other processes.
            object.__setattr__(self, "noise", noise_source(self.noise))
        for name in ("wrt", "inputs"):
            if isinstance(getattr(self, name), Iterator):
                object.__setattr__(self, name, list(getattr(self, name)))

    def spelt_out(self, parameters: Sequence[Parameter]) -> Settings:
        """Return these settings with `inputs` and short forms written as `wrt` and a mapping."""
        wrt, distribution = read_roles(parameters, self.wrt, self.inputs, self.distribution)
        return dataclasses.replace(self, wrt=wrt, inputs=None, distribution=distribution)


class SettingKeywords(TypedDict, total=False):
    """The fields of `Settings`, as keywords that an editor completes."""

    observable: ObservableLike | None
    wrt: ParametersLike | None
    distribution: DistributionLike | None
    initial_point: ValuesLike | None
    seed: int | None
    measures: str | Collection[str]
    samples: int | None
    conditioning_samples: int | None
    pairs: int | None
    bins: int | Literal["auto"]
    approx: Approximation
    noise: NoiseLike | None
    work_limit: float
    model: Sculpture | FilePath | None
    x: ArrayLike | None
    meta_scale: float | None
    task: ValuesLike | None
    inputs: InputsLike | None
    input_states: Literal["zero", "random"]


class AnalysisKeywords(SettingKeywords, total=False):
    """The settings, and the usual options of `qiskit.transpile`. Its others are accepted too."""

    optimization_level: Literal[0, 1, 2, 3]
    seed_transpiler: int | None
    initial_layout: Layout | Sequence[int] | None
    basis_gates: Sequence[str] | None
    coupling_map: CouplingMap | Sequence[Sequence[int]] | None
    approximation_degree: float | None
    init_method: str | None
    layout_method: str | None
    routing_method: str | None
    translation_method: str | None
    optimization_method: str | None
    scheduling_method: str | None


SETTING_NAMES = tuple(field.name for field in dataclasses.fields(Settings))

_DEFAULTS = Settings()
_current: ContextVar[Settings] = ContextVar("fsmetric_settings", default=_DEFAULTS)


def current_settings(changes: Mapping[str, object] | None = None) -> Settings:
    """Return the settings of the enclosing `with settings(...)` blocks, with `changes` on top."""
    for name in changes or ():
        check_choice("setting", name, SETTING_NAMES)
    return Settings(**{**vars(_current.get()), **(changes or {})})


@contextlib.contextmanager
def settings(**changes: Unpack[SettingKeywords]) -> Iterator[Settings]:
    """Apply `Settings` to the passes and plugins that this thread builds inside the block.

    An inner block keeps what it does not change.

    Args:
        changes: The keywords of `Settings`.

    Yields:
        The settings that hold inside the block.

    Raises:
        InputError: For a setting that is misspelt or not valid.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> with fsm.settings(seed=1), fsm.settings(observable="ZZ") as inner:
        ...     inner.seed
        1
    """
    token = _current.set(current_settings(changes))
    try:
        yield _current.get()
    finally:
        _current.reset(token)


def with_named_parameters(circuit: QuantumCircuit, settings: Settings) -> list[Parameter]:
    """Return the circuit's Parameters, then the others that `wrt` and `distribution` name."""
    named = [] if settings.wrt is None else parameter_list(settings.wrt, "wrt")
    if isinstance(settings.distribution, Mapping):
        named += parameter_list(settings.distribution, "distribution")
    return list(dict.fromkeys([*circuit.parameters, *named]))
