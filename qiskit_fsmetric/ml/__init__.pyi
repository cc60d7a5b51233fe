from .classifier import HybridClassifier as HybridClassifier
from .columns import Categories as Categories, Columns as Columns, coded as coded
from .design import Projection as Projection
from .layer import CircuitLayer as CircuitLayer
from .model import HybridModel as HybridModel, check_data as check_data, prepare as prepare
from .regressor import HybridRegressor as HybridRegressor
