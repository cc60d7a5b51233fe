from .differentiable_metric import DifferentiableMetric as DifferentiableMetric
from .evaluation import log_kappa_monitor as log_kappa_monitor
from .history import MetaHistory as MetaHistory, MetaSettings as MetaSettings
from .input_periods import HALF_TURN as HALF_TURN, input_range as input_range
from .meta_objectives import OBJECTIVES as OBJECTIVES
from .model import Sculpture as Sculpture
from .results import (
    Evaluation as Evaluation,
    LogKappaCurve as LogKappaCurve,
    plot_sculpture as plot_sculpture,
)
from .scaling import (
    FeatureScaling as FeatureScaling,
    feature_array as feature_array,
    feature_names as feature_names,
)
from .sculpting import Sculpted as Sculpted, sculpt as sculpt, sculpting_metric as sculpting_metric
