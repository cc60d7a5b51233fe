from . import ansatz as ansatz, typing as typing
from ._io.circuit_files import read_circuit as read_circuit
from ._io.observable_files import read_observable as read_observable
from ._io.tables import Table as Table, read_table as read_table
from .cost import Cost as Cost
from .errors import (
    BudgetError as BudgetError,
    CheckpointError as CheckpointError,
    FSMetricError as FSMetricError,
    InputError as InputError,
    JobError as JobError,
    LimitError as LimitError,
    StateChangedError as StateChangedError,
    UnsupportedCircuitError as UnsupportedCircuitError,
    WorkLimitError as WorkLimitError,
)
from .execution import (
    ExactEstimator as ExactEstimator,
    JobRecord as JobRecord,
    NoisyEstimator as NoisyEstimator,
    read_job_records as read_job_records,
)
from .measures import (
    Conditioning as Conditioning,
    EntanglingCapability as EntanglingCapability,
    Expectation as Expectation,
    Expressibility as Expressibility,
    GradientVariance as GradientVariance,
    Hotspot as Hotspot,
    conditioning as conditioning,
    entangling_capability as entangling_capability,
    expectation as expectation,
    expressibility as expressibility,
    gradient_variance as gradient_variance,
    metric_tensor as metric_tensor,
)
from .ml import (
    CircuitLayer as CircuitLayer,
    EffectiveDimension as EffectiveDimension,
    HybridClassifier as HybridClassifier,
    HybridRegressor as HybridRegressor,
    LossSignal as LossSignal,
    effective_dimension as effective_dimension,
    loss_signal as loss_signal,
)
from .optimize import (
    Curve as Curve,
    Forecast as Forecast,
    MinimizeResult as MinimizeResult,
    Mitigation as Mitigation,
    Plan as Plan,
    Remedy as Remedy,
    forecast as forecast,
    minimize as minimize,
)
from .report import (
    DeviceMap as DeviceMap,
    Report as Report,
    Sculpting as Sculpting,
    Skip as Skip,
    Stage as Stage,
    Start as Start,
    Tailoring as Tailoring,
)
from .sculpture import (
    DifferentiableMetric as DifferentiableMetric,
    Evaluation as Evaluation,
    LogKappaCurve as LogKappaCurve,
    MetaHistory as MetaHistory,
    MetaSettings as MetaSettings,
    Sculpted as Sculpted,
    Sculpture as Sculpture,
    sculpt as sculpt,
)
from .study import (
    KLOverhead as KLOverhead,
    Overhead as Overhead,
    Scaling as Scaling,
    Sweep as Sweep,
    VarianceOverhead as VarianceOverhead,
    compare as compare,
    meta_scale_sweep as meta_scale_sweep,
    overhead as overhead,
    plot_scaling as plot_scaling,
    plot_study as plot_study,
    plot_sweep as plot_sweep,
    run_study as run_study,
    width_scaling as width_scaling,
)
from .transpiler import (
    ALL_STAGES as ALL_STAGES,
    ExpressibilityAnalysis as ExpressibilityAnalysis,
    Footprint as Footprint,
    FSMetricAnalysis as FSMetricAnalysis,
    GradientVarianceAnalysis as GradientVarianceAnalysis,
    Pruned as Pruned,
    PruneRedundant as PruneRedundant,
    Rewrite as Rewrite,
    SculptureBinding as SculptureBinding,
    Settings as Settings,
    Tailored as Tailored,
    analyze as analyze,
    instrument as instrument,
    prune as prune,
    settings as settings,
    tailor as tailor,
)
