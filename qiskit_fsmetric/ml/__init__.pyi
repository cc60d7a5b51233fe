from .classifier import HybridClassifier as HybridClassifier, check_data as check_data
from .design import Design as Design, Projection as Projection
from .layer import CircuitLayer as CircuitLayer
