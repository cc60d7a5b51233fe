"""The simulators, and the choice between them."""

from .blame import Culprit, culprits
from .cancellation import Meter
from .choice import CheapestExpectations, simulator
from .chunks import map_metrics, reduce_samples
from .density.expectation import DensityExpectations
from .equal_counts import same_counts
from .equivalence import FIDELITY_TOLERANCE, Comparison, InputStates, compare
from .gradient_protocol import Gradients
from .paths.plan import Plan, make_plan
from .paths.populations import losses, path_work, run_populations
from .paths.suitability import PATHS, PROPAGATION, STATES, path_obstacle, suitable_methods
from .paths.trellis import Trellis
from .paths.walk import PIVOT, UNGUIDED_SHARE
from .propagation.gradients import (
    FIRST_CUTOFF,
    PropagatedGradients,
    Truncation,
    propagated_gradients,
)
from .protocol import Expectations, Metric, Simulator
from .statevector.metric import FubiniStudyMetric
from .statevector.noisy_gradients import BLAMING_RUNS, NoisyGradients
