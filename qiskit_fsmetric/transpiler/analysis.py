"""Transpile a circuit and report on every stage."""

import inspect
from typing import Unpack

from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.providers import BackendV2
from qiskit.transpiler import Target, generate_preset_pass_manager

from .._ir import layout_wires, lower, parameter_columns, wire_observable
from .._noise import noise_source
from .._util.checks import split_options
from .._util.progress import progress
from .._util.seeds import resolve_seed
from ..errors import InputError
from ..measures import Sampler
from ..report import Report
from .instrumentation import add_probes, find_target
from .options import SETTING_NAMES, AnalysisKeywords, Settings, current_settings, settings
from .prospects import with_tailoring
from .sculpture_binding import SculptingLimits
from .snapshot import Origin
from .start import starting_row
from .wires import on_logical_qubits

_RUN_OPTIONS = ("callback", "output_name", "num_processes")
_BUILD_OPTIONS = tuple(inspect.signature(generate_preset_pass_manager).parameters)


def analyze(
    circuit: QuantumCircuit,
    backend: BackendV2 | Target | None = None,
    **options: Unpack[AnalysisKeywords],
) -> Report:
    """Transpile `circuit` for `backend`, and measure it after every stage.

    The keywords are those of `Settings` and of `qiskit.transpile`. `seed` is also the transpiler's
    seed, unless `seed_transpiler` is given. A circuit that is already transpiled is read through
    its layout, and keeps its place on the device.

    Args:
        circuit: A logical or transpiled circuit.
        backend: The device, which also gives the noise. Without one there are no noisy figures.
        options: The keywords of `Settings`, such as `observable` and `distribution`, and those of
            `qiskit.transpile`, such as `optimization_level`.

    Returns:
        The report. Print it for the table and the verdict; `.circuit` is the transpiled circuit.

    Raises:
        InputError: For a keyword that is misspelt, or a setting that does not fit the circuit.

    Example:
        >>> from qiskit_ibm_runtime.fake_provider import FakeManilaV2
        >>> import qiskit_fsmetric as fsm
        >>> ring = fsm.ansatz.hea_ring(3, reps=1)
        >>> report = fsm.analyze(ring, FakeManilaV2(), observable="IZZ", seed=0)
        >>> report.first_change is None, 0 < report.final.noisy_gradient_variance.retained < 1
        (True, True)
    """
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"Expected one QuantumCircuit, not a {type(circuit).__name__}.")
    if backend is not None and not isinstance(backend, BackendV2 | Target):
        raise InputError(f"backend must be a backend or a Target, not {backend!r}.")
    changes, build, run = split_options(options, SETTING_NAMES, _BUILD_OPTIONS, _RUN_OPTIONS)
    chosen = current_settings(changes)
    changes["seed"] = resolve_seed(chosen.seed)
    if build.get("seed_transpiler") is None:
        build["seed_transpiler"] = changes["seed"]
    if backend is not None:
        if circuit.layout is not None and backend.num_qubits == circuit.num_qubits:
            build.setdefault("initial_layout", list(range(circuit.num_qubits)))
        build["target" if isinstance(backend, Target) else "backend"] = backend
        if circuit.num_qubits > (backend.num_qubits or circuit.num_qubits):
            raise InputError(
                f"The circuit has {circuit.num_qubits} qubits, "
                f"but the device only {backend.num_qubits}."
            )

    with settings(**changes) as chosen:
        _check_against_circuit(chosen, circuit)
        if build.get("init_method") == "sculpture" and chosen.model is None:
            SculptingLimits()(circuit)
        try:
            pass_manager = generate_preset_pass_manager(**build)
        except (QiskitError, TypeError, ValueError) as error:
            raise InputError(f"Qiskit refuses these options: {error}") from error
    device_name = getattr(backend if chosen.noise is None else options.get("noise"), "name", None)
    noise = None if backend is None else noise_source(backend)
    origin = Origin(find_target(pass_manager), device_name, noise)
    try:
        with progress("Transpiling"):
            transpiled = add_probes(pass_manager, chosen, origin).run(circuit, **run)
    except QiskitError as error:
        raise InputError(f"Qiskit cannot transpile the circuit: {error.message}") from error
    report = Report.from_circuit(transpiled, parameters=circuit.parameters)
    return with_tailoring(report, circuit, backend, chosen)


def _check_against_circuit(chosen: Settings, circuit: QuantumCircuit) -> None:
    """Refuse at once what a probe could only note as a reason to skip."""
    parameters = tuple(circuit.parameters)
    chosen = chosen.spelt_out(parameters)
    wires = layout_wires(circuit)
    if chosen.observable is not None:
        observable = on_logical_qubits(chosen.observable, circuit.num_qubits, wires)
        wire_observable(lower(QuantumCircuit(len(wires))), observable, "logical")
    if chosen.wrt is not None:
        parameter_columns(parameters, chosen.wrt)
    Sampler(parameters, chosen.distribution, chosen.seed)
    if chosen.initial_point is not None and chosen.model is None:
        starting_row(parameters, chosen)
