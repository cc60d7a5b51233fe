"""Whether a form on a device has the values of the user's circuit."""

import contextlib
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._ir import Program, lower
from ..._sim import compare, simulator
from ..._util.limits import require_work, work_limit
from ...errors import LimitError
from ...measures import Sampler
from ..options import Settings
from .form import Form
from .network import Network, added, reduced

_ROWS = 3
_WORK_LIMIT = 3e10  # enough for whatever is small enough to be tapered and resynthesised
# Level 3 itself leaves out rotations of about this size.
_TOLERANCE = 2e-6


class Verifier:
    """Compares forms with an original, at random values of its parameters."""

    def __init__(self, original: Form, simple: Form, settings: Settings, seed: int) -> None:
        """`simple` is the original in simple gates, on the qubits that its rewrites have."""
        self._original, self._simple = original, simple
        self._program = lower(original.circuit)
        parameters = self._program.parameters
        self._rows = Sampler(parameters, settings.distribution, seed).rows(0, _ROWS)
        if self._program.angles.is_affine:
            # A narrow distribution would hide most faults. Other angles may have a narrow domain.
            self._rows[1:] = Sampler(parameters, None, seed).rows(1, _ROWS)

    def confirms(self, final: Form) -> bool:
        """Check a form that was laid out on a device."""
        parameters, logical = self._program.parameters, final.logical or final
        program = lower(final.circuit, logical_wires=final.ends, parameters=parameters)
        with work_limit(_WORK_LIMIT):
            if self._values is not None:
                with contextlib.suppress(LimitError):
                    errors = np.abs(self._evaluate(program, final) - self._values)
                    sizes = [np.abs(each.coeffs).sum() for each in self._original.observables]
                    return bool((errors <= _TOLERANCE * np.array(sizes)).all())
            # Too wide to simulate. Rotations that cancel one by one need no simulation.
            rewritten = lower(logical.circuit, parameters=parameters)
            return self._is_same_state(rewritten, program) and self._is_same_network(
                rewritten, logical
            )

    @cached_property
    def _values(self) -> np.ndarray | None:
        try:
            return self._evaluate(self._program, self._original)
        except LimitError:
            return None

    def _evaluate(self, program: Program, form: Form) -> np.ndarray:
        expectations = simulator(program).expectations(form.observables)
        require_work(_ROWS * expectations.work, "The check")
        return expectations.values(self._rows)

    def _is_same_state(self, reference: Program, other: Program) -> bool:
        return compare(reference, other, self._rows).changed is False

    def _is_same_network(self, program: Program, form: Form) -> bool:
        """Whether both have the same terms before their last Clifford, and the same light cone."""
        ours = reduced(Network.of(program, form.observables), taper=False)
        simple = lower(self._simple.circuit, parameters=self._program.parameters)
        theirs = reduced(Network.of(simple, self._simple.observables), taper=False)
        return (
            ours.num_qubits == theirs.num_qubits
            and list(map(added, ours.observables)) == list(map(added, theirs.observables))
            and self._is_same_state(self._bare(theirs), self._bare(ours))
        )

    def _bare(self, network: Network) -> Program:
        """Return the network's rotations as a program without a Clifford."""
        wires = range(network.num_qubits)
        return replace(
            self._program,
            logical_wires=tuple(wires),
            paulis=network.paulis,
            angles=network.angles,
            x_images=[(1 << wire, 0, 0) for wire in wires],
            z_images=[(0, 1 << wire, 0) for wire in wires],
        )
