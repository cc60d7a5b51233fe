from .comparison import compare as compare
from .overheads import (
    KLOverhead as KLOverhead,
    Overhead as Overhead,
    VarianceOverhead as VarianceOverhead,
    overhead as overhead,
)
from .plots import plot_scaling as plot_scaling, plot_study as plot_study
from .scaling import Scaling as Scaling
from .sweep import (
    CLASSIFIER_FILE as CLASSIFIER_FILE,
    FIGURE_FILE as FIGURE_FILE,
    meta_scale_sweep as meta_scale_sweep,
)
from .sweep_plots import plot_sweep as plot_sweep
from .sweep_result import Sweep as Sweep
from .text import study_summary as study_summary
from .transpilation import run_study as run_study, width_scaling as width_scaling
