"""Minimising an expectation value."""

from .forecasting.figures import Curve, Mitigation, Remedy
from .forecasting.prediction import forecast
from .forecasting.result import Forecast
from .minimization import minimize
from .plan import Plan
from .result import MinimizeResult
from .starts import small_angles
