"""Which ansatz, on which backend?"""

import contextlib
import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np
import pandas as pd
from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target, TranspilerError, generate_preset_pass_manager

from .._io.container import Header
from .._ir import lower, parameter_list, read_roles
from .._util.checks import check_count, split_options
from .._util.progress import progress
from .._util.seeds import resolve_seed
from ..errors import FSMetricError, InputError, LimitError
from ..measures import GRADIENT_VARIANCE, MEASURES, Options
from ..report import count_resources
from ..transpiler import (
    SETTING_NAMES,
    AnalysisKeywords,
    Settings,
    current_settings,
    settings,
    with_named_parameters,
)
from ..typing import NoiseLike, StartName
from .forecast_ranking import rank_by_forecast

Backends: TypeAlias = NoiseLike | Iterable[NoiseLike] | Mapping[str, NoiseLike]

_SET_HERE = {"backend", "target", "seed_transpiler", "noise"}
_OPTIONS = [
    [name for name in names if name not in _SET_HERE]
    for names in (SETTING_NAMES, inspect.signature(generate_preset_pass_manager).parameters)
]
_IDEAL_COLUMNS = {"expressibility": "kl", "conditioning": "log_kappa"}
_COLUMNS = (
    *("circuit", "backend", "shots", "shots_min", "shots_max", "seconds"),
    *("retained", "retained_min", "retained_max", "best_seed", "depth", "two_qubit_gates"),
    *("gradient_variance", "live", "parameters", "kl", "log_kappa"),
    *("shots_is_bound", "retained_is_bound", "gradient_variance_is_bound", "note"),
)


def compare(
    circuits: Mapping[str, QuantumCircuit],
    backends: Backends,
    *,
    seeds: int = 3,
    budget: float | None = None,
    start: StartName = "small",
    **options: Unpack[AnalysisKeywords],
) -> pd.DataFrame:
    """Rank circuits on backends: by what training will give, or by the shots of a gradient.

    With a `budget`, each pair gets a `forecast`, and the lowest value that the device will report
    comes first. Without one, the fewest shots that resolve a typical gradient do. Each pair is then
    transpiled with `seeds` transpiler seeds, counted up from `seed`, and measured on the same
    samples, and the figures are medians over those seeds, with their range.

    Args:
        circuits: Logical circuits, by name.
        backends: Backends or Targets: one, a list, or a mapping by name.
        seeds: How many transpiler seeds to try, without a budget.
        budget: QPU seconds for training each pair. It needs an `observable`, and of the other
            options takes only `seed`.
        start: The `initial_point` of that training.
        options: `Settings`, and options of `generate_preset_pass_manager`. `wrt`, `inputs` and
            `distribution` may name the Parameters of all circuits together.

    Returns:
        One row for each pair. A column `…_is_bound` marks a figure that is only a bound, and rows
        whose shots are one come last. With a budget, the columns are figures of the forecast, and
        `error` is how far `measured` lies above the ground state or, if that is not known, above
        the best value of any circuit.

    Raises:
        InputError: A circuit, a backend or an option is not valid.

    Example:
        >>> from qiskit_ibm_runtime.fake_provider import FakeManilaV2
        >>> import qiskit_fsmetric as fsm
        >>> circuits = {"ring": fsm.ansatz.hea_ring(3, 1), "tree": fsm.ansatz.ttn(3, 1)}
        >>> len(fsm.compare(circuits, FakeManilaV2(), observable="IZZ", seeds=1, seed=0))
        2
    """
    if not isinstance(circuits, Mapping) or not circuits:
        raise InputError("circuits must map at least one name to a QuantumCircuit.")
    for name, circuit in circuits.items():
        if not isinstance(circuit, QuantumCircuit):
            raise InputError(f"{name!r} is a {type(circuit).__name__}, not a QuantumCircuit.")
        if circuit.layout is not None:
            raise InputError(f"{name!r} is already transpiled. Give the logical circuit.")
    devices = _named_backends(backends)
    if budget is not None:
        return rank_by_forecast(circuits, devices, budget, start, options)
    changes, build = split_options(options, *_OPTIONS)
    shared = current_settings(changes)
    seed = resolve_seed(shared.seed)
    transpiler_seeds = range(seed, seed + check_count("seeds", seeds))
    own = _own_settings(circuits, dataclasses.replace(shared, seed=seed))
    ideal = {name: _ideal_figures(name, circuits[name], own[name]) for name in circuits}

    rows = []
    with progress("Comparing", len(circuits) * len(devices)) as advance:
        for name, circuit in circuits.items():
            for device, backend in devices.items():
                noisy = _noisy_figures(circuit, backend, own[name], transpiler_seeds, build)
                row = {"circuit": name, "backend": device, **ideal[name], **noisy}
                rows.append(row | {"note": "; ".join([*noisy["note"], *ideal[name]["note"]])})
                advance()
    flags = {column: "boolean" for column in _COLUMNS if column.endswith("_is_bound")}
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"best_seed": "Int64", **flags})
    # A lower bound on the shots earns no place among the values.
    table = table.sort_values(["shots_is_bound", "shots"], kind="stable", ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    table.attrs["seed"] = seed
    return table


def _named_backends(backends: Backends) -> dict[str, BackendV2 | Target]:
    # A Target is a mapping too.
    if isinstance(backends, Target | str) or not isinstance(backends, Iterable):
        backends = [backends]
    if not isinstance(backends, Mapping):
        listed = list(backends)
        names = [getattr(backend, "name", "target") for backend in listed]
        backends = {
            f"{name} #{index + 1}" if names.count(name) > 1 else name: backend
            for index, (name, backend) in enumerate(zip(names, listed, strict=True))
        }
    if not backends:
        raise InputError("compare needs at least one backend.")
    for backend in backends.values():
        if not isinstance(backend, BackendV2 | Target):
            raise InputError(f"Each backend must be a backend or a Target, not {backend!r}.")
    return dict(backends)


def _own_settings(circuits: Mapping[str, QuantumCircuit], shared: Settings) -> dict[str, Settings]:
    """Let each circuit train the part of `wrt` that it holds."""
    known = {parameter for circuit in circuits.values() for parameter in circuit.parameters}
    # A short form of `distribution` speaks of each circuit's own weights.
    short = None if isinstance(shared.distribution, Mapping) else shared.distribution
    long = shared.distribution if short is None else None
    wrt, sources = read_roles(list(known), shared.wrt, shared.inputs, long)
    shared = dataclasses.replace(shared, wrt=wrt, inputs=None, distribution=sources)
    for parameter in with_named_parameters(QuantumCircuit(), shared):
        if parameter not in known:
            raise InputError(f"None of the circuits has the Parameter {parameter.name!r}.")
    trainable = known if shared.wrt is None else set(parameter_list(shared.wrt, "wrt"))
    own = {}
    for name, circuit in circuits.items():
        wrt = [parameter for parameter in circuit.parameters if parameter in trainable]
        if not wrt:
            raise InputError(f"{name!r} has no trainable Parameter.")
        weights = read_roles(wrt, distribution=short).distribution
        own[name] = dataclasses.replace(shared, wrt=wrt, distribution=sources | weights)
    return own


def _ideal_figures(name: str, circuit: QuantumCircuit, own: Settings) -> Header:
    def measure(kind: str) -> Any:
        return MEASURES[kind].evaluate(program, MEASURES[kind].options(own), own.work_limit)

    try:
        program = lower(circuit, parameters=with_named_parameters(circuit, own))
        variance = measure("gradient_variance")
    except FSMetricError as error:
        raise type(error)(f"{name}: {error}") from error
    figures = {"gradient_variance": variance.mean, "live": variance.live}
    figures["gradient_variance_is_bound"] = variance.upper_bound
    notes = ["gradient_variance is unresolved: an upper bound"] * variance.upper_bound
    for kind, column in _IDEAL_COLUMNS.items():
        # The ranking does not need these, so a circuit that is too wide goes without.
        with contextlib.suppress(LimitError):
            if kind in own.measures:
                figures[column] = getattr(result := measure(kind), column)
                if MEASURES[kind].point(result).bound or "unresolved" in MEASURES[kind].text(
                    result
                ):
                    notes.append(f"{column} is {MEASURES[kind].text(result)}")
    return {**figures, "parameters": len(variance.parameters), "note": notes}


def _noisy_figures(
    circuit: QuantumCircuit, backend: NoiseLike, own: Settings, seeds: range, options: Options
) -> Header:
    device = {"target" if isinstance(backend, Target) else "backend": backend}
    arguments = {**GRADIENT_VARIANCE.options(own), "noise": backend}
    results, sizes = [], []
    for seed in seeds:
        with settings(**{**vars(own), "measures": ()}):
            try:
                manager = generate_preset_pass_manager(**device, seed_transpiler=seed, **options)
            except (TranspilerError, ValueError, TypeError) as error:
                raise InputError(f"Qiskit refused the transpiler options: {error}") from error
        try:
            output = manager.run(circuit)
            program = lower(output, parameters=with_named_parameters(circuit, own))
            results.append(GRADIENT_VARIANCE.evaluate(program, arguments, own.work_limit))
        except (TranspilerError, LimitError) as error:
            return {"note": [getattr(error, "message", str(error))]}
        sizes.append(count_resources("transpiled", output, ()))
    shots = [np.inf if result.shots is None else result.shots for result in results]
    retained = [np.nan if result.retained is None else result.retained for result in results]
    shots_is_bound = any(result.shots_is_bound for result in results)
    retained_is_bound = any(r.retained is not None and r.retained_stderr is None for r in results)
    notes = {
        "the observable does not depend on the parameters": not results[0].live,
        "uses a dead qubit or coupler": any(result.dead for result in results),
        "shots are unresolved: a lower bound": shots_is_bound,
        "retained is unresolved: an upper bound": retained_is_bound,
        "for Z0, as no observable was given": results[0].default_observable,
    }
    return {
        **_spread("shots", shots),
        **_spread("retained", retained),
        "best_seed": seeds[int(np.argmin(shots))],
        "depth": np.median([size.depth for size in sizes]),
        "two_qubit_gates": np.median([size.two_qubit_gates for size in sizes]),
        "seconds": np.median([result.seconds or np.inf for result in results]),
        "shots_is_bound": shots_is_bound,
        "retained_is_bound": retained_is_bound,
        "note": [note for note, applies in notes.items() if applies],
    }


def _spread(name: str, values: list[float]) -> dict[str, float]:
    return {name: np.median(values), f"{name}_min": np.min(values), f"{name}_max": np.max(values)}
