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
    FIGURE_FILE as FIGURE_FILE,
    OtherResultsError as OtherResultsError,
    meta_scale_sweep as meta_scale_sweep,
)
from .sweep_plots import plot_sweep as plot_sweep
from .sweep_result import TASKS as TASKS, Sweep as Sweep
from .sweep_runs import FEWEST_ROWS_OF_A_CLASS as FEWEST_ROWS_OF_A_CLASS
from .sweep_single import fit_held_out as fit_held_out
from .text import study_summary as study_summary
from .transpilation import run_study as run_study, width_scaling as width_scaling
