"""Qiskit's preset stages between probes, built so that the output does not change."""

import copy
import dataclasses

from qiskit.transpiler import PassManager, PassManagerConfig, TransformationPass

from .._compat import is_clifford_t, preset_stage
from ..errors import InputError
from .options import Settings, current_settings
from .probes import EntryProbe, Probe, SchedulingProbe, chain
from .snapshot import Origin

STAGES = ("init", "layout", "routing", "translation", "optimization", "scheduling")


def probed_stage(
    stage: str, method: str, config: PassManagerConfig, level: int | None
) -> PassManager:
    """Build `stage` for the plugin named `method`, with a probe before and after it."""
    chosen, config = _hide_our_names(config)
    settings = current_settings()
    if method != "fsmetric" and "fsmetric" not in chosen.values():
        # Nobody asked for a report, so only the cheap part of one is made.
        settings = dataclasses.replace(settings, measures=())

    origin = Origin(config.target)

    def probe(name: str) -> Probe:
        return Probe(name, settings, origin)

    parts = [
        EntryProbe(_stage_before(stage, config), settings, origin),
        _stage_body(stage, method, config, level, settings),
        probe(stage),
    ]
    if method == "sculpture" and settings.model is None:
        from .sculpture_binding import SculptingLimits

        parts.insert(0, SculptingLimits())
    if (stage, method) == ("layout", "fsmetric") and chosen["routing"] != "fsmetric":
        # Routing was built while our name was set, so it lacks VF2PostLayout. This one has it,
        # and leaves that one nothing to do.
        parts += [preset_stage("routing", config, level), probe("routing")]
    if stage == "optimization" and chosen["scheduling"] != "fsmetric":
        scheduling = preset_stage("scheduling", config, level)
        parts.append(SchedulingProbe(chain(scheduling, probe("scheduling"))))
    return chain(*parts)


def _hide_our_names(config: PassManagerConfig) -> tuple[dict[str, str | None], PassManagerConfig]:
    """Return the methods that the user chose, and a config that does not name ours.

    Qiskit's stages change when they see a method's name, and all of them share one config. So the
    first of our plugins clears the names in place, and leaves a note for the others.
    """
    chosen = vars(config).setdefault(
        "fsmetric_methods", {stage: getattr(config, f"{stage}_method") for stage in STAGES}
    )
    if is_clifford_t(config):
        # This pipeline reads each name only when it gets to the stage, and routing after layout.
        lone_routing = chosen["routing"] == "fsmetric" and chosen["layout"] != "fsmetric"
        if lone_routing or chosen["translation"] == "fsmetric":
            raise InputError(
                "With a Clifford+T basis, Qiskit cannot run this plugin without changing the "
                "circuit. Use ALL_STAGES, analyze or instrument."
            )
        config = copy.copy(config)
    for stage, method in chosen.items():
        if method in ("fsmetric", "sculpture") or (stage, method) == ("init", "trainable"):
            setattr(config, f"{stage}_method", None)
    return chosen, config


def _stage_before(stage: str, config: PassManagerConfig) -> str:
    if stage == "translation" and not (config.coupling_map or config.initial_layout):
        return "init"
    return ("logical", *STAGES)[STAGES.index(stage)]


def _stage_body(
    stage: str, method: str, config: PassManagerConfig, level: int | None, settings: Settings
) -> PassManager | None:
    if (stage, method) == ("layout", "trainable"):
        from .layout.stage import trainable_layout_stage

        return trainable_layout_stage(config, level, settings)
    config = copy.copy(config)
    setattr(config, f"{stage}_method", None)
    default = preset_stage(stage, config, level)
    if method == "trainable":
        from .rewrite.state_stage import TrainableRewrite

        return chain(TrainableRewrite(config, level, settings), default)
    return chain(_sculpture_pass(settings, config), default) if method == "sculpture" else default


def _sculpture_pass(settings: Settings, config: PassManagerConfig) -> TransformationPass:
    from .sculpture_binding import SculptCentering, SculptureBinding

    if (settings.model is None) != (settings.x is None):
        raise InputError(
            'init_method="sculpture" needs both of the settings model and x, or neither.'
        )
    if settings.model is not None and settings.x is not None:
        return SculptureBinding(
            settings.model, settings.x, meta_scale=settings.meta_scale, task=settings.task
        )
    seed = config.seed_transpiler if settings.seed is None else settings.seed
    return SculptCentering(initial_point=settings.initial_point, seed=seed)
