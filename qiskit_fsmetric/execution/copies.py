"""Running a small circuit on several parts of the chip at once, so that a shot counts more."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2
from qiskit.quantum_info import PauliList, SparsePauliOp

from .._ir import isa_fault
from ..errors import InputError
from .readout import all_terms, varies

# A copy may lose this much more than twice what the first does, since its bias enters each value.
_SPARE_LOSS = 0.05
# Estimators group the terms of all copies for each job, in time and memory that grow as the square.
_MOST_TERMS = 600


class Copies(NamedTuple):
    """Where a circuit runs. The first copy is the circuit itself.

    Attributes:
        wires: For each copy, the images of the first one's wires.
        losses: For each copy, the model's −ln(retained).
    """

    wires: Sequence[Sequence[int]] = ((),)
    losses: Sequence[float] = (0.0,)

    @property
    def effective_shots(self) -> float:
        """The shots of the first copy that resolve a gradient as well as one shot of all."""
        signals = np.exp((self.losses[0] - np.array(self.losses)) / 2)
        return float(signals.sum() ** 2 / len(signals))

    def first(self, count: int) -> Copies:
        return Copies(self.wires[:count], self.losses[:count])

    def most_accurate(self, observables: Sequence[SparsePauliOp], shots: int) -> int:
        """Return the number of copies whose mean has the least bias² + variance."""
        terms = all_terms(observables)
        sizes, counts = np.abs(terms.coeffs) * varies(terms), np.arange(1, len(self.losses) + 1)
        lost = np.cumsum(-np.expm1(-np.array(self.losses) / 2)) / counts
        return 1 + int(np.argmin((sizes.sum() * lost) ** 2 + sizes @ sizes / (counts * shots)))

    def circuit(self, one: QuantumCircuit, backend: BackendV2) -> QuantumCircuit:
        """Return all copies as one circuit, in which they share their Parameters."""
        if len(self.wires) == 1:
            return one
        from ..transpiler import on_own_wires

        small, whole = on_own_wires(one, self.wires[0]), QuantumCircuit(one.num_qubits)
        for wires in self.wires:
            whole.compose(small, wires, inplace=True)
        if not isa_fault(whole, backend.target):
            return whole
        # Some of a copy's couplers run the other way.
        in_place = list(range(whole.num_qubits))
        return transpile(whole, backend, initial_layout=in_place, optimization_level=1)

    def summed(self, observable: SparsePauliOp) -> SparsePauliOp:
        """Return the sum over all copies. In their mean, Qiskit could drop the small terms."""
        if len(self.wires) == 1:
            return observable
        return SparsePauliOp.sum([_moved(observable, self.wires[0], to) for to in self.wires])


def find_copies(
    circuit: QuantumCircuit,
    observables: Sequence[SparsePauliOp],
    backend: BackendV2,
    seed: int,
    count: int | None,
) -> Copies:
    """Return `count` copies of a circuit that is on the device or, for None, as many as help."""
    from ..transpiler import separate_places, used_wires

    terms = all_terms(observables)
    used = used_wires(circuit, terms)
    most = count or min(_MOST_TERMS // len(terms), backend.num_qubits // max(len(used), 1))
    found = Copies()
    if used and most > 1:
        places = itertools.islice(separate_places(circuit, terms, backend, seed), most)
        found = _helpful(places) if count is None else Copies(*zip(*places, strict=True))
    if count is not None and len(found.wires) < count:
        raise InputError(
            f"copies={count} is too many: {backend.name} has room for {len(found.wires)}."
        )
    return found


def _helpful(places: Iterator[tuple[list[int], float]]) -> Copies:
    own, least_loss = next(places)
    found = Copies([own], [least_loss])
    for wires, loss in places:
        more = Copies([*found.wires, wires], [*found.losses, loss])
        if loss > 2 * least_loss + _SPARE_LOSS or more.effective_shots <= found.effective_shots:
            break
        found = more
    return found


def _moved(observable: SparsePauliOp, old: Sequence[int], new: Sequence[int]) -> SparsePauliOp:
    """Return the observable with the wires `new` in place of `old`, which hold all of it."""
    z, x = np.zeros((2, *observable.paulis.z.shape), bool)
    z[:, new], x[:, new] = observable.paulis.z[:, old], observable.paulis.x[:, old]
    return SparsePauliOp(PauliList.from_symplectic(z, x), observable.coeffs)
