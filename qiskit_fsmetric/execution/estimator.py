"""An EstimatorV2 on the engine."""

from __future__ import annotations

import functools
import secrets
from abc import abstractmethod
from collections.abc import Iterable

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import (
    BaseEstimatorV2,
    BasePrimitiveJob,
    DataBin,
    ObservablesArray,
    PrimitiveResult,
    PubResult,
)
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.providers import JobStatus
from qiskit.quantum_info import SparseObservable
from scipy import sparse

from .._ir import pub_observables
from .._util.checks import check_array, check_count, check_number
from ..errors import InputError
from .compiled import CompiledCircuit, compiled

# Every observable is evaluated at every row, unless the PUB wants less than this share of pairs.
SPARSE_SHARE = 1 / 64


class LocalEstimator(BaseEstimatorV2):
    """Reads and broadcasts PUBs in the caller's thread. A subclass gives their values."""

    def __init__(
        self,
        *,
        default_precision: float = 0.0,
        shots: int | None = None,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        self.default_precision = _check_precision(default_precision)
        self.shots = None if shots is None else check_count("shots", shots)
        given = seed is None or isinstance(seed, np.random.Generator)
        self.seed = seed if given else check_count("seed", seed, minimum=0)

    @functools.cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def run(
        self, pubs: Iterable[EstimatorPub | tuple], *, precision: float | None = None
    ) -> FinishedJob:
        """Evaluate the PUBs and return a job that is already done."""
        precision = self.default_precision if precision is None else precision
        if not isinstance(pubs, Iterable):
            raise InputError(f"run takes a list of PUBs, not {type(pubs).__name__}.")
        results = [self._evaluate(*_unpack(pub, precision)) for pub in pubs]
        return FinishedJob(PrimitiveResult(results, metadata={"version": 2}))

    def _evaluate(
        self,
        circuit: QuantumCircuit,
        program: CompiledCircuit,
        observables: np.ndarray,
        values: np.ndarray,
        precision: float,
    ) -> PubResult:
        leading = values.shape[:-1]
        rows = values.reshape(int(np.prod(leading)), values.shape[-1])
        try:
            row_of, observable_of = np.broadcast_arrays(
                np.arange(len(rows)).reshape(leading),
                np.arange(observables.size).reshape(observables.shape),
            )
        except ValueError as error:
            raise InputError(
                f"Observables of shape {observables.shape} and parameter values of shape "
                f"{leading} do not broadcast."
            ) from error
        flat = list(observables.flat)
        results = np.zeros((2, *row_of.shape))
        if row_of.size < SPARSE_SHARE * len(rows) * len(flat):
            for index, observable in enumerate(flat):
                mine = observable_of == index
                table = self._table(program, [observable], rows[row_of[mine]], precision)
                results[:, mine] = table[..., 0]
        elif row_of.size:
            results = self._table(program, flat, rows, precision)[:, row_of, observable_of]
        data = DataBin(evs=results[0, ...], stds=results[1, ...], shape=row_of.shape)
        return PubResult(
            data, {"target_precision": precision, "circuit_metadata": circuit.metadata}
        )

    def _measured(
        self, terms: np.ndarray, coefficients: sparse.csr_array, shots: int
    ) -> np.ndarray:
        """Sample Pauli terms of known values (rows, terms), and return them as `_table` does."""
        means = 2 * self._rng.binomial(shots, np.clip((1 + terms) / 2, 0, 1)) / shots - 1
        variances = coefficients.power(2) @ (1 - means.T**2) / shots
        return np.array([(coefficients @ means.T).T, np.sqrt(variances).T])

    @abstractmethod
    def _table(
        self,
        program: CompiledCircuit,
        observables: list[SparseObservable],
        rows: np.ndarray,
        precision: float,
    ) -> np.ndarray:
        """Values and standard errors, stacked: (2, rows, observables)."""


class ExactEstimator(LocalEstimator):
    """Exact expectation values, for any code that takes an EstimatorV2.

    Observables belong to the circuit's own wires: map them with `apply_layout` for a transpiled
    circuit. Only the qubits that matter are simulated, and final measurements are ignored.

    Args:
        default_precision: The standard deviation of Gaussian noise on each value, where neither
            the PUB nor `run` gives a precision.
        shots: Estimate each Pauli term from this many shots of its own, where the precision is 0.
        seed: Of the noise, which is drawn afresh for every value.

    Example:
        >>> circuit = QuantumCircuit(2)
        >>> _ = circuit.x(0)
        >>> ExactEstimator().run([(circuit, ["IZ", "ZI"])]).result()[0].data.evs.tolist()
        [-1.0, 1.0]
    """

    @property
    def is_exact(self) -> bool:
        """Whether values carry no noise by default."""
        return not self.default_precision and self.shots is None

    def _table(
        self,
        program: CompiledCircuit,
        observables: list[SparseObservable],
        rows: np.ndarray,
        precision: float,
    ) -> np.ndarray:
        if self.shots is not None and not precision:
            expectation, coefficients = program.terms(observables)
            return self._measured(expectation.values(rows), coefficients, self.shots)
        table = np.full((2, len(rows), len(observables)), precision)
        table[0] = program.expectation(observables).values(rows)
        if precision:
            table[0] = self._rng.normal(table[0], precision)
        return table


class FinishedJob(BasePrimitiveJob):
    """A job that ran in the caller's thread."""

    def __init__(self, result: PrimitiveResult) -> None:
        super().__init__(secrets.token_hex(16))
        self._result = result

    def result(self) -> PrimitiveResult:
        return self._result

    def status(self) -> JobStatus:
        return JobStatus.DONE

    def done(self) -> bool:
        return True

    def in_final_state(self) -> bool:
        return True

    def running(self) -> bool:
        return False

    def cancelled(self) -> bool:
        return False

    def cancel(self) -> bool:
        return False


def _check_precision(precision: float) -> float:
    if check_number("precision", precision) < 0:
        raise InputError(f"precision must not be negative, but is {precision}.")
    return float(precision)


def _unpack(
    pub: EstimatorPub, precision: float
) -> tuple[QuantumCircuit, CompiledCircuit, np.ndarray, np.ndarray, float]:
    """Read a PUB. Qiskit's coercion takes longer than a small simulation, so arrays bypass it."""
    try:
        if isinstance(pub, tuple | list) and len(pub) > 1:
            pub = (pub[0], _observables_array(pub[1]), *pub[2:])
        if _is_plain(pub):
            circuit, observables, values = pub
        else:
            pub = EstimatorPub.coerce(pub)
            circuit, observables = pub.circuit, pub.observables
            values = pub.parameter_values.as_array(circuit.parameters)
            precision = precision if pub.precision is None else pub.precision
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"Not a valid PUB: {error}") from error
    if observables.size and observables.num_qubits != circuit.num_qubits:
        raise InputError(
            f"The observables have {observables.num_qubits} qubits and the circuit has "
            f"{circuit.num_qubits}. After transpiling, use observable.apply_layout(circuit.layout)."
        )
    return (
        circuit,
        compiled(circuit),
        observables.sparse_observables_array(),
        check_array("The parameter values", values),
        _check_precision(precision),
    )


def _observables_array(given: object) -> ObservablesArray:
    if isinstance(given, ObservablesArray):
        return given
    array = ObservablesArray(pub_observables(given), validate=False)
    if len({observable.num_qubits for observable in array.sparse_observables_array().flat}) > 1:
        raise InputError("its observables differ in their number of qubits.")
    return array


def _is_plain(pub: EstimatorPub) -> bool:
    """Whether the PUB is a circuit, observables and an array whose last axis is the parameters."""
    return (
        isinstance(pub, tuple)
        and len(pub) == 3
        and isinstance(pub[0], QuantumCircuit)
        and isinstance(pub[2], np.ndarray | list)
        and np.shape(pub[2])[-1:] == (pub[0].num_parameters,)
    )
