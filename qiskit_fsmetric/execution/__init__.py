"""Estimators, devices, jobs and their records."""

from .device import DEFAULT_SHOTS
from .engine_evaluator import EngineEvaluator
from .estimator import ExactEstimator
from .evaluators import Evaluator, ShiftEvaluator, make_evaluator, perturb
from .landscape import Landscape, cheapest, mitigated_value
from .modelled import ModelledEvaluator, StandIn, Tariff
from .noisy_estimator import NoisyEstimator
from .placement import place
from .readout import varies
from .records import JobRecord, read_job_records
from .run import Run, SavedStep, shared_run
from .shift_plan import Pullback
