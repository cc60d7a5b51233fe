"""The simulators, and the choice between them."""

from .cancellation import Meter
from .choice import CheapestExpectations, simulator
from .chunks import map_metrics, reduce_samples
from .equal_counts import same_counts
from .equivalence import FIDELITY_TOLERANCE, Comparison, InputStates, compare
from .paths.plan import Plan, make_plan
from .paths.populations import losses, path_work, run_populations
from .paths.suitability import PATHS, path_obstacle, suitable_methods
from .paths.trellis import Trellis
from .paths.walk import PIVOT, UNGUIDED_SHARE
from .protocol import Expectations, Metric, Simulator
from .statevector.metric import FubiniStudyMetric
from .statevector.noisy_gradients import BLAMING_RUNS, NoisyGradients
