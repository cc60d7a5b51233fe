"""The circuits that a study is about: families by name, the user's builders and fixed circuits."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

from qiskit.circuit import QuantumCircuit

from .. import ansatz
from .._util.checks import check_choice
from ..errors import InputError
from ..typing import Families
from .jobs import Outcome

Source: TypeAlias = QuantumCircuit | Callable[[int, int], QuantumCircuit]


class Subject(NamedTuple):
    """One circuit, or the failure to build it. A fixed circuit has no `reps`."""

    family: str
    qubits: int
    reps: int | None
    circuit: QuantumCircuit | Outcome

    def __str__(self) -> str:
        return f"{self.family}, {self.qubits} qubits" + (f", {self.reps} reps" if self.reps else "")


def read_sources(families: Families) -> dict[str, Source]:
    """Accept names, circuits and functions `(num_qubits, reps)`, listed or mapped by name."""
    if isinstance(families, Mapping):
        named = [(str(name), source) for name, source in families.items()]
    else:
        many = (
            families if isinstance(families, Iterable) and not isinstance(families, str) else None
        )
        named = [(_name(source), source) for source in ([families] if many is None else many)]
    sources: dict[str, Source] = {}
    for name, source in named:
        if name in sources:
            raise InputError(f"Two of the study's circuits are named {name!r}.")
        if isinstance(source, str):
            source = partial(ansatz.family, check_choice("family", source, ansatz.family_names()))
        elif not (isinstance(source, QuantumCircuit) or callable(source)):
            raise InputError(
                "A family must be a name, a circuit or a function (num_qubits, reps), "
                f"not a {type(source).__name__}."
            )
        sources[name] = source
    if not sources:
        raise InputError("The study needs at least one family or circuit.")
    return sources


def build_subjects(
    sources: Mapping[str, Source], qubits: Iterable[int], reps: Iterable[int]
) -> list[Subject]:
    """Build every family at every size. A fixed circuit appears once, as it is."""
    sizes = [(width, count) for width in qubits for count in reps]
    subjects = []
    for name, source in sources.items():
        if isinstance(source, QuantumCircuit):
            subjects.append(Subject(name, source.num_qubits, None, source))
        else:
            subjects += [Subject(name, *size, _build(source, *size)) for size in sizes]
    return subjects


def _build(
    builder: Callable[[int, int], object], qubits: int, reps: int
) -> QuantumCircuit | Outcome:
    try:
        circuit = builder(qubits, reps)
        if not isinstance(circuit, QuantumCircuit):
            raise InputError(f"The family gave a {type(circuit).__name__}, not a circuit.")
    except Exception as error:
        return Outcome.failed(error)
    return circuit


def _name(source: object) -> str:
    return str(getattr(source, "name", getattr(source, "__name__", source)))
