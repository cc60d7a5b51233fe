"""The optimiser that a name and its options stand for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._ir import Operator, Program
from .._util.checks import check_choice, check_number
from ..execution import Evaluator, Run
from ..typing import APPROXIMATIONS
from .nft import Nft
from .optimizers import Adam, NaturalGradient, Spsa
from .scipy_methods import METHODS, ScipyMethod

OPTIONS = {
    "adam": ("learning_rate",),
    "natural-gradient": ("learning_rate", "regularization", "approx"),
    "spsa": ("learning_rate", "perturbation"),
    "nft": (),
}
ALIASES = {"qng": "natural-gradient", "natural": "natural-gradient", "rotosolve": "nft"}

Stepper = Adam | NaturalGradient | Spsa | Nft


def optimizer_name(optimizer: str) -> str:
    """Return the one spelling of an optimiser's name."""
    name = str(optimizer).lower().replace("_", "-").replace(" ", "-")
    return check_choice("optimizer", ALIASES.get(name, name), [*OPTIONS, *METHODS])


def make_optimizer(
    name: str,
    options: Mapping[str, Any],
    program: Program,
    observable: Operator,
    evaluator: Evaluator,
    run: Run,
) -> Stepper | ScipyMethod:
    """Check the options, and return the optimiser."""
    exact = run.device.exact
    if name not in OPTIONS:
        return ScipyMethod(evaluator, name, options, exact=exact)
    if name == "nft":
        return Nft.of(program, evaluator, options)
    for option in options:
        check_choice(f"option of {name}", option, OPTIONS[name])
    numbers = {
        option: check_number(option, value, positive=True)
        for option, value in options.items()
        if option != "approx"
    }
    if name == "natural-gradient":
        choices = APPROXIMATIONS if exact else APPROXIMATIONS[1:]
        approx = options.get("approx", choices[0])
        approx = check_choice("approx for this estimator", approx, choices)
        norm = term_weights(observable).sum() or 1.0
        return NaturalGradient(evaluator, norm, approx, exact, **numbers)
    if run.began_in_format_1:
        # Its records hold the points to which the fixed rates of release 0.1.0 led.
        rate = Adam.FULL_RATE if name == "adam" else Spsa.full_rate(len(program.parameters))
        numbers.setdefault("learning_rate", rate)
    return Adam(evaluator, **numbers) if name == "adam" else Spsa(evaluator, run.seed, **numbers)


def term_weights(observable: Operator) -> np.ndarray:
    """Return the sizes of the coefficients, without the constant's."""
    return np.abs([weight for letters, _, weight in observable.to_sparse_list() if letters])


def greatest_stderr(observable: Operator, shots: int) -> float:
    """Return the standard error of a value whose terms each have their greatest variance."""
    return float(np.linalg.norm(term_weights(observable)) / np.sqrt(shots))
