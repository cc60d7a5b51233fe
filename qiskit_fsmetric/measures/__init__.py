"""The measures, their samples and their error bars."""

from .expectation_value import Expectation, expectation
from .figures import kl_text, log_kappa_text, mean_text, retained_text
from .kl_expressibility import Expressibility, expressibility
from .metric import metric_tensor
from .metric_conditioning import Conditioning, conditioning
from .meyer_wallach import EntanglingCapability, entangling_capability
from .rank_search import generic_rank
from .sampling import Sampler
from .spectrum import (
    DEGENERACY_THRESHOLD,
    LOG_KAPPA_CAP,
    RANK_TOLERANCE,
    is_degenerate,
    log_kappa,
    rank,
    smallest_eigenvalue,
    spectra,
)
from .start_gradient import gradient_norm
from .table import (
    CONDITIONING,
    EXPRESSIBILITY,
    GRADIENT_VARIANCE,
    MEASURES,
    Measure,
    Options,
    require_parameters,
)
from .variance.by_site import exposure
from .variance.measure import gradient_variance
from .variance.result import GradientVariance, Hotspot, cost_text
from .variance.shift_rule import gradient_cost
