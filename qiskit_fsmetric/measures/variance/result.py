"""What `gradient_variance` returns."""

from dataclasses import dataclass, field

import numpy as np
from qiskit.circuit import Parameter

from ..._util.text import rough_count
from ...cost import duration

_YEAR = 365 * 86_400


@dataclass(frozen=True)
class Hotspot:
    """A source of noise on a physical qubit or coupler.

    Attributes:
        qubits: The qubit, or the two ends of the coupler.
        kind: "gate", "idle" or "readout".
        loss: The share of the gradient's ideal mean square that it would remove by itself.
    """

    qubits: tuple[int, ...]
    kind: str
    loss: float

    stored_fields = "qubits kind loss"

    def __str__(self) -> str:
        what = {"gate": "gates on", "idle": "idling of", "readout": "readout of"}[self.kind]
        where = "qubit" if len(self.qubits) == 1 else "coupler"
        return f"{what} {where} {'-'.join(map(str, self.qubits))} ({self.loss:.1%})"


@dataclass(frozen=True, eq=False)
class GradientVariance:
    """How large an observable's gradient is, and what it costs to measure.

    With noise, the figures are those of the noisy gradient. One whose standard error is None was
    not resolved, and is an upper bound.

    Attributes:
        mean, stderr: The variance of a derivative, averaged over the trainable parameters.
        total, total_stderr: The sum of those variances.
        upper_bound: Whether the variance is unresolved, so that `mean` and `total` are bounds.
        unresolved_estimate: In that case, a rough value for `mean`: the samples' own or, for Pauli
            paths, at least that of a fully scrambled light cone. It is usually too low.
        per_parameter: The parts of `total`, in the order of `parameters`.
        parameters: The trainable parameters.
        live: How many of them have an ideal derivative that is not identically zero.
        mean_square, mean_square_stderr: The mean squared norm of the gradient. It exceeds `total`
            by the square of the mean gradient, which is large near a good start.
        shots: The shots for each derivative, over all its shifted circuits and measurement bases,
            at which shot noise equals the root mean square of the live derivatives. A lower bound
            if `mean_square` is an upper one, and None if there is no gradient.
        circuits: The circuits of one whole gradient by the parameter-shift rule.
        seconds: The QPU time of one whole gradient with `shots` for each derivative.
        method: "statevector" for exact gradients at sampled angles, with noise from a density
            matrix where that is affordable; "propagation"; or "pauli-paths".
        samples: The parameter values or paths that were drawn; 0 if the result is exact.
        seed: Repeats the samples.
        observable, distribution: What was measured, in words.
        default_observable: Whether no observable was given.
        retained, retained_stderr: Noisy over ideal `mean_square`. Away from uniform angles it can
            exceed 1, as noise gives a stationary point a slope. None without noise, or if the ideal
            gradient is zero or unresolved.
        ideal_total: `total` without noise, if that is resolved.
        hotspots: Up to ten sources of noise, the most harmful first.
        dead: Uncalibrated qubits and couplers on which the circuit has gates.
        full_noise: Whether the noise was the whole model of `expectation` and rehearsals. If not,
            it lacked the drift towards |0⟩, and the error bars allow for that.
    """

    mean: float
    stderr: float | None
    total: float
    total_stderr: float | None
    upper_bound: bool
    per_parameter: np.ndarray = field(repr=False)
    parameters: tuple[Parameter, ...] = field(repr=False)
    live: int
    shots: float | None
    method: str
    samples: int
    seed: int
    observable: str
    distribution: str
    retained: float | None = None
    retained_stderr: float | None = None
    ideal_total: float | None = None
    hotspots: tuple[Hotspot, ...] = ()
    dead: tuple[tuple[int, ...], ...] = ()
    # Reports of release 0.1.0 lack the rest, and their `shots` is Σc²·live/total.
    mean_square: float | None = None
    mean_square_stderr: float | None = None
    circuits: int | None = None
    seconds: float | None = None
    unresolved_estimate: float | None = None
    default_observable: bool = False
    full_noise: bool = False

    stored_fields = (
        "mean stderr total total_stderr upper_bound per_parameter parameters live shots method "
        "samples seed observable distribution retained retained_stderr ideal_total hotspots dead "
        "mean_square mean_square_stderr circuits seconds unresolved_estimate default_observable "
        "full_noise"
    )

    @property
    def shots_is_bound(self) -> bool:
        """Whether `shots` and `seconds` are only lower bounds."""
        return self.upper_bound if self.mean_square is None else self.mean_square_stderr is None

    def __str__(self) -> str:
        if self.stderr is None:
            value = f"unresolved, ≤ {self.mean:.2g}"
        else:
            value = f"{self.mean:.3g}" + (f" ± {self.stderr:.1g}" if self.stderr else "")
        lines = [
            f"Gradient variance of {self.observable}: {value} per parameter, "
            f"{self.live} of {len(self.parameters)} live ({self.distribution}; {self.method})"
        ]
        if self.dead:
            names = ", ".join("-".join(map(str, qubits)) for qubits in self.dead)
            lines.insert(0, f"The circuit has gates on dead qubits or couplers: {names}")
        if self.seconds is not None:
            lines.append(f"Cost: {cost_text(self)}")
        if self.retained is not None:
            model = "" if self.full_noise else " (by Pauli channels, without drift towards |0⟩)"
            lines.append(self._retained_line(self.retained, self.retained_stderr) + model)
        if self.hotspots:
            lines.append(f"Largest losses: {', '.join(map(str, self.hotspots[:3]))}")
        return "\n".join(lines)

    @staticmethod
    def _retained_line(share: float, error: float | None) -> str:
        text = f"at most {share:.2g}" if error is None else f"{share:.3g} ± {error:.1g}"
        if share > 1:
            return f"With noise, the gradient's mean square is {text} times the ideal one"
        return f"Noise retains {text} of the gradient's mean square"


def cost_text(result: GradientVariance) -> str:
    """Say what a gradient takes, for a result that has one."""
    how, seconds = "at least" if result.shots_is_bound else "about", result.seconds or 0.0
    time = f"{how} {duration(seconds)}" if seconds < _YEAR else "over a year"
    shots = f"{rough_count(result.shots)} shots" if result.shots and result.shots > 1 else "1 shot"
    return f"a derivative takes {how} {shots} to resolve, and a whole gradient {time} of QPU time"
