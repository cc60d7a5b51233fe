"""What a report's figures mean, in plain words that claim no more than was measured."""

import math
from collections.abc import Iterator, Sequence

from .._sim import FIDELITY_TOLERANCE
from .._util.text import counted, near_one, printable
from ..measures import kl_text, log_kappa_text
from .finding import Finding
from .outlook import gradient_findings
from .skips import Skip
from .stage import LAST_STAGES, Stage, Start, Transcript

# Gradient descent needs of the order of κ steps, and runs on hardware have hundreds.
GOOD_LOG_KAPPA = math.log(100)


def findings(report: Transcript) -> list[Finding]:
    """Return the verdict: uncalibrated hardware first, and the outlook for training last."""
    found = [
        *_uncalibrated(report),
        state_finding(report),
        *_rewritten(report),
        *_geometry(report),
        *_expressibility(report),
        *_start(report),
        *_skipped(report),
        *gradient_findings(report),
    ]
    return [finding._replace(text=printable(finding.text)) for finding in found]


def state_finding(report: Transcript) -> Finding:
    """Say whether transpilation kept the state."""
    first, final = report.first.name, report.final.name
    if report.first_change is not None:
        return Finding("State", "bad", _change(report.stages[report.first_change], first))
    for stage in report.stages.values():
        if stage.changed is None:
            text = f"{_actor(stage)} could not be checked. {stage.skipped['fidelity']}"
            return Finding("State", "warning", text)
    if first != "logical":
        text = (
            f"Nothing changed the state from {first} to {final}, but the logical circuit was not "
            "seen. Use ALL_STAGES to check every stage."
        )
        return Finding("State", "note", text)
    reach = "" if final in LAST_STAGES else f" up to {final}"
    unseen = next((stage for stage in report.stages.values() if stage.counts_only), None)
    text = f"Every stage{reach} kept the {'counts' if unseen else 'logical state'}"
    text += " on random input states" * (report.input_states == "random")
    text += "".join(f", apart from what {name} changed on purpose" for name in report.rewrites)
    if unseen:
        text += f". {_actor(unseen)} made a change that the final measurements do not see"
    return Finding("State", "good", f"{text}.")


def _actor(stage: Stage) -> str:
    if stage.within is None:
        return f"The {stage.name} stage"
    return f"The pass {stage.name}" + f" in the {stage.within} stage" * (stage.within != "output")


def _change(stage: Stage, first: str) -> str:
    causes = []
    if lost := stage.lost_parameters:
        causes.append(f"it removed {counted(len(lost), 'parameter')} ({_some(lost)})")
    if bits := stage.misread_bits:
        which = f"{counted(len(bits), 'classical bit')} ({_some(list(map(str, bits)))})"
        causes.append(f"it dropped, added or moved the measurement of {which}")
    fidelity = None if stage.counts_only else stage.fidelity
    if fidelity is not None and fidelity < 1 - FIDELITY_TOLERANCE:
        causes.append(f"the fidelity with the {first} state fell to {near_one(fidelity)}")
    text = f"{_actor(stage)} changed the circuit: {', and '.join(causes) or 'its state differs'}."
    if stage.counts_only:
        text += " The counts are the same, but arrays of values no longer fit."
    if lost and "init" in (stage.name, stage.within):
        text += " Qiskit drops diagonal gates before measurements, unless a barrier is between."
    return text


def _uncalibrated(report: Transcript) -> Iterator[Finding]:
    if places := report.final.uncalibrated:
        parts = [f"{'qubit' if len(q) == 1 else 'coupler'} {'-'.join(map(str, q))}" for q in places]
        text = (
            f"The circuit has gates on uncalibrated {', '.join(parts)}. The device reports an "
            "error of 1 there, so nothing may pass through. Choose another layout, for example "
            'with layout_method="trainable".'
        )
        yield Finding("Hardware", "bad", text)


def _rewritten(report: Transcript) -> Iterator[Finding]:
    if report.rewrite_steps:
        text = f"Done by {' and '.join(report.rewrites)}: {'; '.join(report.rewrite_steps)}."
        yield Finding("Rewrites", "note", text)


def _geometry(report: Transcript) -> Iterator[Finding]:
    result = report.final.conditioning
    if result is None:
        return
    if not result.generic_rank:
        yield Finding("Geometry", "bad", "No trainable parameter changes the state.")
        return
    good = result.log_kappa <= GOOD_LOG_KAPPA
    directions = counted(int(result.generic_rank), "independent direction")
    samples = counted(result.samples or 1, "sample")
    text = f"Over {samples}, median log κ is {log_kappa_text(result)} "
    text += f"across {directions}: "
    text += "well conditioned." if good else "some move the state far less than others."
    if result.redundant:
        names = [parameter.name for parameter in result.redundant]
        text += f" Redundant: {counted(len(names), 'parameter')} ({_some(names)})."
    if noisy := report.final.noisy_conditioning:
        text += f" Under noise, log κ is {log_kappa_text(noisy)}."
    yield Finding("Geometry", "good" if good else "note", text)


def _expressibility(report: Transcript) -> Iterator[Finding]:
    result = report.final.expressibility
    if result is None:
        return
    text = f"KL is {kl_text(result)}, and Haar-random states would score {result.floor:.2g}: "
    text += "no difference shows." if result.resembles_haar else "the circuit is less expressive."
    if noisy := report.final.noisy_expressibility:
        text += f" Under noise it is {kl_text(noisy)}."
    yield Finding("Expressibility", "note", text)


def _start(report: Transcript) -> Iterator[Finding]:
    sculpting = report.sculpting
    if sculpting and sculpting.before and sculpting.after:
        start = sculpting.after
        text = f"Before sculpture: {_at(sculpting.before)}. After: {_at(start)}."
    elif report.final.start:
        start = report.final.start
        text = f"At the initial point: {_at(start)}."
    else:
        return
    if start.stationary:
        text += (
            " Gradient descent cannot leave this point: for an observable of size "
            f"{start.observable_scale:.2g} it is stationary. Start elsewhere, unless it is the "
            "minimum."
        )
    yield Finding("Start", "bad" if start.stationary else "note", text)


def _at(start: Start) -> str:
    rounding = 1e-14 * start.observable_scale
    text = f"gradient norm {start.gradient_norm if start.gradient_norm > rounding else 0:.2g}"
    if result := start.conditioning:
        return (
            f"log κ {log_kappa_text(result)}, rank {result.rank} of {result.generic_rank}, {text}"
        )
    return text


def _skipped(report: Transcript) -> Iterator[Finding]:
    measures: dict[Skip, dict[str, None]] = {}
    seen = set()
    for stage in report.stages.values():
        for measure, reason in stage.skipped.items():
            # The table marks the stages; reasons differ between them mostly by their numbers.
            if measure not in seen and measure != "fidelity":
                seen.add(measure)
                measures.setdefault(reason, {})[measure.replace("_", " ")] = None
    for reason, names in measures.items():
        listed = ", ".join(names)
        if reason.cause == "fault":
            text = f"Measuring {listed} failed with {reason}. That is a bug in qiskit_fsmetric"
            yield Finding("Failed", "bad", f"{text}: please report the logged traceback.")
        else:
            hint = " A higher work_limit allows it." if reason.cause == "work" else ""
            yield Finding("Skipped", "warning", f"Skipped {listed}. {reason}{hint}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (", …" if len(names) > 4 else "")
