"""Stage plugins. Every transpile() on the machine imports this module, so it loads nothing more."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from qiskit.transpiler.preset_passmanagers.plugin import PassManagerStagePlugin

if TYPE_CHECKING:
    from qiskit.transpiler import PassManager, PassManagerConfig

#: Options of `transpile` that record every stage. The optimization plugin also records translation
#: and scheduling, which leaves those two methods to the user and the backend.
ALL_STAGES = {
    f"{stage}_method": "fsmetric" for stage in ("init", "layout", "routing", "optimization")
}


class _StagePlugin(PassManagerStagePlugin):
    stage: ClassVar[str]
    method: ClassVar[str] = "fsmetric"

    def pass_manager(
        self, pass_manager_config: PassManagerConfig, optimization_level: int | None = None
    ) -> PassManager:
        """Return the stage between two probes."""
        from .preset_stages import probed_stage

        return probed_stage(self.stage, self.method, pass_manager_config, optimization_level)


class InitPlugin(_StagePlugin):
    """Qiskit's default init stage, measured."""

    stage = "init"


class LayoutPlugin(_StagePlugin):
    """Qiskit's default layout stage, measured."""

    stage = "layout"


class RoutingPlugin(_StagePlugin):
    """Qiskit's default routing stage, measured."""

    stage = "routing"


class TranslationPlugin(_StagePlugin):
    """Qiskit's default translation stage, measured."""

    stage = "translation"


class OptimizationPlugin(_StagePlugin):
    """Qiskit's default optimization stage, measured."""

    stage = "optimization"


class SchedulingPlugin(_StagePlugin):
    """Qiskit's default scheduling stage, measured."""

    stage = "scheduling"


class SculpturePlugin(_StagePlugin):
    """Centre the circuit on well-conditioned parameters, then run the default init stage."""

    stage = "init"
    method = "sculpture"


class TrainableInitPlugin(_StagePlugin):
    """Prepare the same state with less noise, then run the default init stage."""

    stage = "init"
    method = "trainable"


class TrainableLayoutPlugin(_StagePlugin):
    """Choose the layout that retains the most gradient variance under the device's noise."""

    stage = "layout"
    method = "trainable"
