from .capacity import (
    EffectiveDimension as EffectiveDimension,
    effective_dimension as effective_dimension,
)
from .classifier import HybridClassifier as HybridClassifier
from .columns import Categories as Categories, Columns as Columns, coded as coded
from .design import Projection as Projection
from .layer import CircuitLayer as CircuitLayer
from .model import HybridModel as HybridModel, check_data as check_data, prepare as prepare
from .regressor import HybridRegressor as HybridRegressor
from .signal import LossSignal as LossSignal, loss_signal as loss_signal
