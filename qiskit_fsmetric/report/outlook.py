"""What a report's gradient figures mean for training."""

from __future__ import annotations

from collections.abc import Iterator

from .._util.text import rough_count
from ..measures import GradientVariance, mean_text, retained_text
from .finding import Finding, Level, device_name
from .stage import Transcript

# An Estimator takes 4,096 shots by default, and a job should stay below ten million in all.
CHEAP_SHOTS = 4096
MOST_SHOTS = 1e6


def gradient_findings(report: Transcript) -> list[Finding]:
    return [*_gradients(report), *_noise(report), *_outlook(report)]


def _gradients(report: Transcript) -> Iterator[Finding]:
    result = report.final.gradient_variance or report.final.noisy_gradient_variance
    if result is None:
        return
    subject = f"For {result.observable} (parameters: {result.distribution})"
    if not result.total or result.ideal_total == 0:
        if not result.live:
            text = (
                f"{subject}, no parameter is live: this observable does not depend on the "
                "parameters. Give your cost function as the observable."
            )
            yield Finding("Gradients", "warning", text)
        elif not result.ideal_total:
            text = f"{subject}, the gradient is the same at every sample, so its variance is 0."
            yield Finding("Gradients", "warning", text)
        return
    seen = "at least " if result.upper_bound else ""
    text = (
        f"{subject}, {seen}{result.live} of {len(result.parameters)} parameters are live, "
        f"and the mean gradient variance is {mean_text(result)}."
    )
    yield Finding("Gradients", "note", text)


def _noise(report: Transcript) -> Iterator[Finding]:
    noisy = report.final.noisy_gradient_variance
    if noisy is None or noisy.retained is None:
        return
    share = retained_text(noisy)
    text = f"{share} of the gradient variance survives the noise of {device_name(report)}."
    if noisy.hotspots:
        text += f" Largest losses: {', '.join(map(str, noisy.hotspots[:3]))}."
    yield Finding("Noise", "note" if noisy.retained >= 0.5 else "warning", text)


def _outlook(report: Transcript) -> Iterator[Finding]:
    noisy = report.final.noisy_gradient_variance
    result = noisy or report.final.gradient_variance
    if result is None or result.ideal_total == 0:
        return
    where = f"on {device_name(report)}" if noisy else "without device noise"
    if result.shots is not None:
        yield _cost_in_shots(result, result.shots, where)
    elif noisy:
        yield Finding("Outlook", "bad", f"No gradient of {result.observable} survives {where}.")


def _cost_in_shots(result: GradientVariance, shots: float, where: str) -> Finding:
    level: Level
    if shots > MOST_SHOTS:
        level, meaning = "bad", "too many to train. Try fewer layers or a more local observable"
    elif result.upper_bound:
        level, meaning = "warning", "the variance was too small to resolve"
    elif shots > CHEAP_SHOTS:
        level, meaning = "warning", "training is possible, but needs more than the usual 4,096"
    else:
        level, meaning = "good", "the usual 4,096 are enough to start training"
    count = f"{'at least' if result.upper_bound else 'about'} {rough_count(shots)}"
    count += " shots" if shots > 1 else " shot"
    text = f"A typical live gradient of {result.observable} takes {count} to resolve {where}"
    return Finding("Outlook", level, f"{text}: {meaning}.")
