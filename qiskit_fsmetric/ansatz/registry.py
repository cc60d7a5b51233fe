"""Circuit families by name."""

from collections.abc import Callable

from qiskit.circuit import QuantumCircuit
from stevedore import DriverManager, ExtensionManager

from .._util.checks import check_choice, check_count
from ..errors import InputError
from . import families

ENTRY_POINT_GROUP = "qiskit_fsmetric.ansatz"

STUDY_FAMILIES = (
    "hea_ring",
    "mps_brick",
    "ttn",
    "two_local_ryrz",
    "efficient_su2_full",
    "real_amplitudes_linear",
)

_BUILT_IN: dict[str, Callable[[int, int], QuantumCircuit]] = {
    **{name: getattr(families, name) for name in STUDY_FAMILIES},
    "sculpture": lambda num_qubits, reps: families.sculpture(num_qubits, reps)[0],
    "reuploading": lambda num_qubits, reps: families.reuploading(num_qubits, reps)[0],
}


def family_names() -> list[str]:
    """Return the names of the built-in families and of those that other packages add.

    Returns:
        The names that `family` and the commands take, the built-in ones first.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.family_names()[:3]
        ['hea_ring', 'mps_brick', 'ttn']
    """
    added = ExtensionManager(ENTRY_POINT_GROUP).entry_points_names()
    return [*_BUILT_IN, *sorted(set(added) - set(_BUILT_IN))]


def family(name: str, num_qubits: int, reps: int) -> QuantumCircuit:
    """Build a family's circuit.

    A package adds a family by listing a function `(num_qubits, reps) -> QuantumCircuit` in the
    entry-point group `qiskit_fsmetric.ansatz`.

    Args:
        name: One of `family_names()`.
        num_qubits: The circuit's width.
        reps: The number of repetitions, or of layers.

    Returns:
        The circuit.

    Raises:
        InputError: For an unknown name, a size that is not valid, or an added family that fails.

    Example:
        >>> import qiskit_fsmetric as fsm
        >>> fsm.ansatz.family("ttn", 4, reps=1).num_parameters
        6
    """
    if check_choice("family", name, family_names()) in _BUILT_IN:
        return _BUILT_IN[name](num_qubits, reps)
    size = check_count("num_qubits", num_qubits), check_count("reps", reps)
    try:
        circuit: object = DriverManager(ENTRY_POINT_GROUP, name).driver(*size)
    except Exception as error:
        raise InputError(f"The family {name!r} could not be built: {error}") from error
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"The family {name!r} gave a {type(circuit).__name__}, not a circuit.")
    return circuit
