"""Minimising an expectation value."""

from .minimization import minimize
from .starts import small_angles
