from .analysis import analyze as analyze
from .declaration import Rewrite as Rewrite
from .instrumentation import instrument as instrument
from .layout.copies import (
    on_own_wires as on_own_wires,
    separate_places as separate_places,
    used_wires as used_wires,
)
from .options import (
    SETTING_NAMES as SETTING_NAMES,
    AnalysisKeywords as AnalysisKeywords,
    Settings as Settings,
    current_settings as current_settings,
    settings as settings,
    with_named_parameters as with_named_parameters,
)
from .passes import (
    ExpressibilityAnalysis as ExpressibilityAnalysis,
    FSMetricAnalysis as FSMetricAnalysis,
    GradientVarianceAnalysis as GradientVarianceAnalysis,
)
from .plugins import ALL_STAGES as ALL_STAGES
from .rewrite.pruning import Pruned as Pruned, PruneRedundant as PruneRedundant, prune as prune
from .rewrite.tailoring import (
    Footprint as Footprint,
    Tailored as Tailored,
    select_forms as select_forms,
    tailor as tailor,
)
from .sculpture_binding import SculptureBinding as SculptureBinding
