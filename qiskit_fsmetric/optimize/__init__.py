"""Minimising an expectation value."""

from .minimization import minimize
from .plan import Plan
from .starts import small_angles
