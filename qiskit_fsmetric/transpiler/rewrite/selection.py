"""The choice of the form that resolves a gradient in the least QPU time.

Every rewrite gets a rough layout and a score from the loss model. The best few get a full layout
and a measurement. The best of those that proves equal to the original wins.
"""

from __future__ import annotations

import contextlib
import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError

from ..._billing import count_bases, shot_seconds
from ..._ir import isa_fault, layout_wires
from ..._noise import uncalibrated
from ...errors import InputError, LimitError
from ...measures import GradientVariance
from ...report import METADATA_KEY
from ..layout.model import DEAD_LOSS, LEAST_LOSS
from ..layout.signal import blended_losses, measured_loss
from ..layout.stage import WIDE
from ..options import settings
from .candidates import Task, rewrites
from .form import Form
from .placing import Placement, Placer
from .verification import Verifier

_ROUGH_EFFORT = 0.02
_FINALISTS = 3
# What a full layout and a measurement may still change, as a share of a rough loss.
_DOUBT = 0.3
# A measured loss needs no help from the model if its error is below this share of it.
_PRECISE = 0.08
# A form with this many times the gates of another is not worth a layout.
_HOPELESS = 3
# Wider circuits get more work for their layout and their measurement.
_QUBITS_PER_EFFORT = 25

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Finalist:
    """A form on the device."""

    form: Form
    log_cost: float
    is_plain: bool
    placer: Placer
    effort: float

    @cached_property
    def variance(self) -> GradientVariance | None:
        """The noisy gradient variance, if there is one that can be measured."""
        circuit = self.form.circuit
        if not circuit.num_parameters:
            return None
        return self.placer.signal(self.form).measure(self.placer.backend, self.effort)


class Selection:
    """The forms of one circuit and its observables on one device."""

    def __init__(
        self, original: Form, placer: Placer, effort: float, most_bases: int | None
    ) -> None:
        self._most_bases = most_bases
        self._original, self._placer, self._effort = original, placer, effort
        self._task = Task(original.circuit, original.observables)
        self._verifier = Verifier(original, self._task.form, placer.settings, placer.seed)
        # Qiskit would take the idle wires of a transpiled circuit for qubits.
        self._plains = [original] * (original.circuit.layout is None) + [self._task.form]
        self._width = self._task.form.circuit.num_qubits
        self._scale = min(max(1.0, self._width / _QUBITS_PER_EFFORT), 4.0) ** 2
        self._plain_cost = placer.log_cost(self._task.form)

    @cached_property
    def default(self) -> Finalist:
        """What the user has without tailoring: Qiskit's level 3, or their own transpilation."""
        form, placer = self._original, self._placer
        if form.circuit.layout is None or isa_fault(form.circuit, placer.target):
            form = self._transpiled(None)
        return self._finalist(form)

    def best(self, *, with_default: bool = True) -> Finalist:
        """Return the best form that is shown to be equal to the original.

        Leaving `default` out saves Qiskit's level 3, which can take 20 s on a hundred qubits.
        """
        finalists = self._finalists()
        default = self.default if with_default or not finalists else None
        for finalist in self._ranked([default, *finalists] if default else finalists):
            if finalist is default or self._verifier.confirms(finalist.form):
                return finalist
            _log.warning("Could not confirm this rewrite: %s.", "; ".join(finalist.form.steps))
        return self.default

    def _finalist(self, form: Form, log_cost: float | None = None) -> Finalist:
        """Without a `log_cost` of its own, the form is the plain circuit."""
        cost = self._plain_cost if log_cost is None else log_cost
        effort = max(1.0, self._effort * self._scale)
        return Finalist(form, cost, log_cost is None, self._placer, effort)

    def _finalists(self) -> list[Finalist]:
        placer, effort = self._placer, self._effort
        costs = self._rough_layouts()
        plain = next((each for each in costs if each.form is self._task.form), None)
        most_loss = math.inf if plain is None else (1 + _DOUBT / 3) * plain.loss
        scores = {p: p.loss + cost for p, cost in costs.items() if p.loss <= most_loss}
        order = sorted(scores, key=scores.__getitem__)[: math.ceil(_FINALISTS * min(effort, 1))]
        close = [
            p for p in order if scores[p] - _DOUBT * min(p.loss, DEAD_LOSS) <= scores[order[0]]
        ]

        finalists = []
        if effort >= 1 and (not close or any(p.loss > (1 - _DOUBT) * most_loss for p in close)):
            finalists.append(self._finalist(self._transpiled("trainable")))
        for rank, placement in enumerate(close):
            if placement is plain and finalists and self._scale == 1:
                continue
            placement.search(effort * self._scale / (1 + 2 * rank))
            form = placement.on_device(placement.routes[0])
            finalists.append(self._finalist(form, None if placement is plain else costs[placement]))
        return [each for each in finalists if not isa_fault(each.form.circuit, placer.target)]

    def _rough_layouts(self) -> dict[Placement, float]:
        """Lay out each form that no other one outdoes, and return it with its `log_cost`."""
        placer, plain = self._placer, self._task.form
        forms = [plain] + [
            form
            for form in rewrites(self._task, placer.device, placer.seed, self._effort)
            if self._most_bases is None or count_bases(form.observables) <= self._most_bases
        ]
        costs: dict[Placement, float] = {}
        for form in sorted(forms, key=lambda form: (form.wires is None, form.two_qubit_gates)):
            if any(
                _HOPELESS * (other.two_qubit_gates + 4) < form.two_qubit_gates for other in costs
            ):
                continue
            cost = self._plain_cost if form is plain else placer.log_cost(form)
            is_outdone = any(
                other_cost <= cost and (1 + _DOUBT) * other.two_qubit_gates < form.two_qubit_gates
                for other, other_cost in costs.items()
            )
            if form is plain or not is_outdone:
                with contextlib.suppress(LimitError):
                    placement = Placement(form, placer)
                    placement.search(_ROUGH_EFFORT * min(self._effort, 1.0))
                    costs[placement] = cost
        return costs

    def _ranked(self, finalists: list[Finalist]) -> list[Finalist]:
        """Sort by QPU time, without the forms that keep less signal than the plain circuit."""
        placer = self._placer
        faults = [len(uncalibrated(each.form.circuit, placer.target)) for each in finalists]
        finalists = [each for k, each in enumerate(finalists) if faults[k] == min(faults)]
        if len(finalists) == 1:
            return finalists
        results = [each.variance for each in finalists]
        losses, errors = np.array([measured_loss(result) for result in results]).T
        if (errors > _PRECISE * np.abs(losses)).any():
            losses = blended_losses(results, [placer.predicted_loss(f.form) for f in finalists])
        losses += LEAST_LOSS * np.array([each.form.two_qubit_gates for each in finalists])
        most_loss = min(losses[[each.is_plain for each in finalists]], default=math.inf)
        times = {
            each: loss + each.log_cost + math.log(shot_seconds(each.form.circuit, placer.backend))
            for each, loss in zip(finalists, losses, strict=True)
            if each.is_plain or loss <= most_loss
        }
        return sorted(times, key=times.__getitem__)

    def _transpiled(self, layout_method: str | None) -> Form:
        # Qiskit cannot unroll every gate that we can, such as an unbound HamiltonianGate.
        for plain in self._plains[:-1]:
            with contextlib.suppress(QiskitError):
                return self._transpile(plain, layout_method)
        try:
            return self._transpile(self._plains[-1], layout_method)
        except QiskitError as error:
            raise InputError(f"Cannot transpile for this device: {error.message}") from error

    def _transpile(self, plain: Form, layout_method: str | None) -> Form:
        placer = self._placer
        level = 2 if self._effort < 1 and self._width > WIDE else 3
        with settings(**vars(replace(placer.settings, observable=plain.signal, measures=()))):
            circuit: QuantumCircuit = placer.pass_manager(layout_method, level).run(plain.circuit)
        circuit.metadata = {k: v for k, v in circuit.metadata.items() if k != METADATA_KEY}
        ends = layout_wires(circuit)
        observables = [
            each.apply_layout(list(ends), circuit.num_qubits) for each in plain.observables
        ]
        steps = ("laid the circuit out for the gradient",) if layout_method else ()
        return Form(circuit, observables, steps, logical=plain, ends=ends)
