"""What the options of IBM's estimators add to a job, and which of them the user chose."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, NamedTuple

from qiskit.primitives import BaseEstimatorV2

from .._compat import final_options, is_server_side, noise_factors, twirling_split, without_unset
from ..errors import InputError

if TYPE_CHECKING:
    from qiskit_ibm_runtime import EstimatorV2
    from qiskit_ibm_runtime.options_models import EstimatorOptions

# The options that change a result. Learned noise is left out: it is learned anew on a restart.
_OF_RESULTS = {"resilience_level", "twirling", "dynamical_decoupling", "resilience"}
_LEARNED = {"resilience": {"layer_noise_model"}}
_SERVER_SIDE_CALIBRATIONS = 32


class Overhead(NamedTuple):
    """What one circuit and one job become on their way to the QPU.

    Attributes:
        shots: Of one copy of a circuit, over its `randomizations`.
        copies: One for each noise factor of ZNE, or the most that PEC may take.
        folding: The mean factor by which ZNE multiplies the two-qubit gates.
        calibrations: Randomizations of the circuit that calibrates readout, once in each job.
        gate_twirling: The group with which gates are twirled, if they are.
    """

    shots: int
    randomizations: int = 1
    copies: int = 1
    folding: float = 1.0
    calibrations: int = 0
    gate_twirling: str | None = None
    decouples: bool = False
    cancels_errors: bool = False

    @property
    def calibration_shots(self) -> int:
        return self.calibrations * self.shots // self.randomizations


def runtime_client(estimator: BaseEstimatorV2) -> EstimatorV2 | None:
    """Return IBM's client-side estimator with this one's options, or None if it is not IBM's."""
    if hasattr(estimator, "finalize_options"):
        return estimator
    if not is_server_side(estimator):
        return None
    from qiskit_ibm_runtime import EstimatorV2

    given = without_unset(dataclasses.asdict(estimator.options))
    options = {name: given[name] for name in _OF_RESULTS & given.keys()}
    resilience = options.setdefault("resilience", {})
    learning = resilience.setdefault("measure_noise_learning", {})
    learning.setdefault("num_randomizations", _SERVER_SIDE_CALIBRATIONS)
    if learning.get("shots_per_randomization") == "auto":
        del learning["shots_per_randomization"]
    refusal = InputError(
        "The server-side estimator's cost cannot be foreseen with these options, such as PEC and "
        "PEA, for which it learns the noise. Use `from qiskit_ibm_runtime import EstimatorV2`."
    )
    if resilience.get("pec_mitigation") or resilience.get("zne", {}).get("amplifier") == "pea":
        raise refusal
    try:
        return EstimatorV2(estimator.mode or estimator.backend(), options)
    except ValueError as error:
        raise refusal from error


@functools.lru_cache(maxsize=256)
def default_overhead(shots: int) -> Overhead:
    """Return `overhead` under the runtime's default options."""
    return overhead(final_options({}), shots)


def overhead(options: EstimatorOptions, shots: int) -> Overhead:
    """Return what a client with these finalised options sends for a circuit of so many shots."""
    resilience, twirling = options.resilience, options.twirling
    randomizations, each = twirling_split(shots, options)
    copies, folding, calibrations = 1, 1.0, 0
    if resilience.zne_mitigation:
        factors = noise_factors(resilience.zne)
        copies = len(factors)
        folding = 1.0 if resilience.zne.amplifier == "pea" else sum(factors) / copies
    if resilience.pec_mitigation:
        if resilience.pec.max_overhead is None:
            raise InputError("Set resilience.pec.max_overhead, or the cost has no bound.")
        copies = math.ceil(resilience.pec.max_overhead)
    if resilience.measure_mitigation:
        chosen = resilience.measure_noise_learning.num_randomizations
        calibrations = randomizations if chosen == "auto" else chosen
    return Overhead(
        randomizations * each,
        randomizations,
        copies,
        folding,
        calibrations,
        twirling.group if twirling.enable_gates else None,
        options.dynamical_decoupling.enable,
        bool(resilience.pec_mitigation),
    )


def chosen_options(client: EstimatorV2) -> dict[str, object]:
    """Return the options that differ from the defaults, to which every release adds."""
    return client.options.model_dump(
        mode="json", include=_OF_RESULTS, exclude=_LEARNED, exclude_defaults=True
    )


def options_in_format_1(client: EstimatorV2) -> str:
    """Return the text that runs of format 1 hashed: every option that runtime 0.52 has."""
    fields = {
        "twirling": {"enable_gates", "enable_measure", "group", "strategy"}
        | {"num_randomizations", "shots_per_randomization"},
        "dynamical_decoupling": {"enable", "sequence_type", "extra_slack_distribution"}
        | {"scheduling_method", "skip_reset_qubits"},
        "resilience": dict.fromkeys(
            ["measure_mitigation", "pec_mitigation", "zne_mitigation"], True
        )
        | {"measure_noise_learning": {"num_randomizations"}, "pec": {"max_overhead", "noise_gain"}}
        | {"zne": {"amplifier", "noise_factors", "extrapolator", "extrapolated_noise_factors"}},
    }
    return client.finalize_options().model_dump_json(include=fields)
