"""What a report's figures mean, in plain words that claim no more than was measured."""

import math
from collections.abc import Iterator, Sequence

from .._sim import FIDELITY_TOLERANCE
from .._util.text import counted, near_one, printable
from ..measures import kl_text, log_kappa_text
from .finding import Finding
from .outlook import gradient_findings
from .skips import Skip
from .stage import LAST_STAGES, Start, Transcript

# Gradient descent needs of the order of κ steps, and runs on hardware have hundreds.
GOOD_LOG_KAPPA = math.log(100)


def findings(report: Transcript) -> list[Finding]:
    """Return the verdict: dead hardware first, and the outlook for training last."""
    found = [
        *_dead_hardware(report),
        state_finding(report),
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
        stage = report.stages[report.first_change]
        causes = []
        if lost := stage.lost_parameters:
            causes.append(f"it removed {counted(len(lost), 'parameter')} ({_some(lost)})")
        if stage.fidelity is not None and stage.fidelity < 1 - FIDELITY_TOLERANCE:
            fidelity = near_one(stage.fidelity)
            causes.append(f"the fidelity with the {first} state fell to {fidelity}")
        cause = ", and ".join(causes) or "its state differs"
        text = f"The {stage.name} stage changed the circuit: {cause}."
        if lost and stage.name == "init":
            text += " Qiskit drops diagonal gates before measurements, unless a barrier is between."
        return Finding("State", "bad", text)
    for stage in report.stages.values():
        if stage.changed is None:
            text = f"The {stage.name} stage could not be checked. {stage.skipped['fidelity']}"
            return Finding("State", "warning", text)
    if first != "logical":
        text = (
            f"Nothing changed the state from {first} to {final}, but the logical circuit was not "
            "seen. Use ALL_STAGES to check every stage."
        )
        return Finding("State", "note", text)
    reach = "" if final in LAST_STAGES else f" up to {final}"
    but = "".join(f", apart from what {name} changed on purpose" for name in report.rewrites)
    return Finding("State", "good", f"Every stage{reach} kept the logical state{but}.")


def _dead_hardware(report: Transcript) -> Iterator[Finding]:
    noisy = report.final.noisy_gradient_variance
    if noisy and noisy.dead:
        parts = [
            f"{'qubit' if len(q) == 1 else 'coupler'} {'-'.join(map(str, q))}" for q in noisy.dead
        ]
        text = (
            f"The circuit has gates on dead {_some(parts)}, which erase all that passes through. "
            'Choose another layout, for example with layout_method="trainable".'
        )
        yield Finding("Hardware", "bad", text)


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
    haar_like = result.stderr is not None and result.kl - result.floor <= 3 * result.stderr
    text = f"KL is {kl_text(result)}, and Haar-random states would score {result.floor:.2g}: "
    text += "no difference shows." if haar_like else "the circuit is less expressive."
    if noisy := report.final.noisy_expressibility:
        text += f" Under noise it is {kl_text(noisy)}."
    yield Finding("Expressibility", "note", text)


def _start(report: Transcript) -> Iterator[Finding]:
    sculpting = report.sculpting
    if sculpting and sculpting.before and sculpting.after:
        text = f"Before sculpture: {_at(sculpting.before)}. After: {_at(sculpting.after)}."
        yield Finding("Start", "note", text)
    elif start := report.final.start:
        text = f"At the initial point: {_at(start)}."
        stuck = start.gradient_norm < 1e-12
        if stuck:
            text += " Gradient descent cannot leave this point."
        yield Finding("Start", "bad" if stuck else "note", text)


def _at(start: Start) -> str:
    result = start.conditioning
    return (
        f"log κ {log_kappa_text(result)}, rank {result.rank} of {result.generic_rank}, "
        f"gradient norm {round(start.gradient_norm, 14):.2g}"
    )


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
