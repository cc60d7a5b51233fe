"""What a report's gradient figures mean for training."""

from __future__ import annotations

from collections.abc import Iterator

from .._util.text import rough_count
from ..cost import DEFAULT_BUDGET_SECONDS, duration
from ..measures import GradientVariance, cost_text, mean_text, retained_text
from .finding import Finding, Level, device_name
from .stage import Transcript

# A job should stay below ten million shots in all, and training takes tens of steps at least.
MOST_SHOTS = 1e6
FEWEST_STEPS = 30
_CLEAR_GAIN = 1.1


def gradient_findings(report: Transcript) -> list[Finding]:
    return [*_gradients(report), *_noise(report), *_outlook(report), *_next_steps(report)]


def _gradients(report: Transcript) -> Iterator[Finding]:
    result = report.final.gradient_variance or report.final.noisy_gradient_variance
    if result is None:
        return
    subject = f"For {result.observable} (parameters: {result.distribution})"
    if not result.live:
        text = (
            f"{subject}, no parameter is live: this observable does not depend on the "
            "parameters. Give your cost function as the observable."
        )
        yield Finding("Gradients", "warning", text)
    elif result.ideal_total == 0 or (not result.total and result.ideal_total is None):
        text = f"{subject}, the gradient is the same at every sample, so its variance is 0."
        yield Finding("Gradients", "note" if result.mean_square else "warning", text)
    elif result.total:
        seen, status = ("up to ", "unresolved, ") if result.upper_bound else ("", "")
        text = (
            f"{subject}, {seen}{result.live} of {len(result.parameters)} parameters are live, "
            f"and the mean gradient variance is {status}{mean_text(result)}."
        )
        yield Finding("Gradients", "note", text)


def _noise(report: Transcript) -> Iterator[Finding]:
    noisy, device = report.final.noisy_gradient_variance, device_name(report)
    if noisy is None or noisy.retained is None:
        return
    share = retained_text(noisy)
    if noisy.retained_stderr is None and noisy.retained >= 1:
        text = f"How much of the gradient survives the noise of {device} is unresolved."
    elif noisy.retained > 1:
        text = (
            f"Under the noise of {device}, the gradient's mean square is {share}: the noise adds "
            "a slope of its own, which does not lead to the ideal minimum."
        )
    else:
        text = f"{share} of the gradient's mean square survives the noise of {device}."
    if noisy.hotspots:
        text += f" Largest losses: {', '.join(map(str, noisy.hotspots[:3]))}."
    harmless = 0.5 <= noisy.retained <= 1 and noisy.retained_stderr is not None
    yield Finding("Noise", "note" if harmless else "warning", text)


def _outlook(report: Transcript) -> Iterator[Finding]:
    ideal, noisy = report.final.gradient_variance, report.final.noisy_gradient_variance
    if (result := noisy or ideal) is None:
        return
    if result.mean_square is None:
        text = "An earlier release stored this report without the gradient's cost. Analyse again."
        yield Finding("Outlook", "note", text)
    elif result.default_observable:
        text = "Give your cost function as the observable, to learn what training it will take."
        yield Finding("Outlook", "note", text)
    elif not result.live:
        return
    elif (seconds := report.final.start_seconds) is not None:
        yield _at_start(report, result, seconds)
    elif ideal and result.shots_is_bound and (ideal.shots or 0) > (result.shots or 0):
        yield _cost(report, ideal, "even without noise")
    elif result.shots is not None:
        yield _cost(report, result, f"on {device_name(report)}" if noisy else "without noise")
    elif noisy and noisy.retained is not None:
        text = f"No gradient of {result.observable} survives on {device_name(report)}."
        yield Finding("Outlook", "bad", text)
    else:
        text = f"The gradient of {result.observable} is zero ({result.distribution})."
        yield Finding("Outlook", "bad", f"{text} Start somewhere else.")


def _at_start(report: Transcript, result: GradientVariance, seconds: float) -> Finding:
    """Where the user has named a start, the cost of a step there is what counts."""
    is_noisy = report.final.noisy_gradient_variance is not None
    where = f"on {device_name(report)}" if is_noisy else "without noise"
    text = f"For {result.observable} {where}, a gradient at your start takes about "
    level, meaning = _ten_minutes(report, seconds)
    return Finding("Outlook", level, f"{text}{duration(seconds)} of QPU time. {meaning}")


def _next_steps(report: Transcript) -> Iterator[Finding]:
    noisy, tailoring = report.final.noisy_gradient_variance, report.tailoring
    if noisy is None or noisy.default_observable or not noisy.live:
        return
    text = "fsm.forecast rehearses the training, and says what a budget will reach."
    if tailoring and noisy.retained and (tailoring.retained or 0) > _CLEAR_GAIN * noisy.retained:
        gates = f"{tailoring.two_qubit_gates:,} of the {report.final.two_qubit_gates:,}"
        time = f", and a gradient takes {duration(tailoring.seconds)}" if tailoring.seconds else ""
        text = (
            f"A quick fsm.tailor leaves {gates} two-qubit gates. Then {tailoring.retained:.0%} "
            f"of the gradient's mean square survives{time}. {text}"
        )
    yield Finding("Next", "note", text)


def _cost(report: Transcript, result: GradientVariance, where: str) -> Finding:
    level, meaning = _meaning(report, result)
    text = f"For {result.observable} {where} ({result.distribution}), {cost_text(result)}"
    return Finding("Outlook", level, f"{text}. {meaning}")


def _meaning(report: Transcript, result: GradientVariance) -> tuple[Level, str]:
    shots = result.shots or 0.0
    remedy = (
        'Try fewer layers, a more local observable or another start, such as distribution="small".'
    )
    if shots > MOST_SHOTS:
        if result.retained is not None and shots * result.retained <= MOST_SHOTS:
            return "bad", "The noise leaves too little to train. Try fewer two-qubit gates."
        kind = "a barren plateau" if result.distribution == "uniform angles" else "too flat"
        return "bad", f"That is {kind}: it cannot be trained from there. {remedy}"
    if result.shots_is_bound:
        estimate = result.unresolved_estimate
        if estimate and result.retained is None and shots * result.mean / estimate > MOST_SHOTS:
            return "bad", (
                f"The variance is unresolved, but seems to lie near {estimate:.0e}. That is a "
                f"barren plateau, which cannot be trained. {remedy}"
            )
        return "warning", "The gradient is unresolved, so it may take far more."
    return _ten_minutes(report, result.seconds or 1)


def _ten_minutes(report: Transcript, seconds: float) -> tuple[Level, str]:
    noisy, steps = report.final.noisy_gradient_variance, int(DEFAULT_BUDGET_SECONDS / seconds)
    bought = f"Ten minutes buy {rough_count(steps) if steps else 'less than one'} such gradient"
    bought += "s" if steps > 1 else ""
    if steps < FEWEST_STEPS:
        return "warning", f"{bought}, so training needs a larger budget."
    if noisy is None:
        level: Level = "warning" if "noisy_gradient_variance" in report.final.skipped else "note"
        return level, f"{bought}, but noise was not measured and may leave far fewer."
    if noisy.dead or report.final.uncalibrated:
        return "warning", f"{bought}, but the circuit uses uncalibrated hardware."
    if noisy.retained is None or noisy.retained_stderr is None:
        return "warning", f"{bought}, but what the noise leaves of them is unresolved."
    if not 0.5 <= noisy.retained <= 1:
        return "warning", f"{bought}, but noise distorts the values that they lead to."
    return "good", f"{bought}: enough to start training."
