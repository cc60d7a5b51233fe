"""Minimising an expectation value."""

from .minimization import minimize
from .plan import Plan
from .result import MinimizeResult
from .starts import small_angles
