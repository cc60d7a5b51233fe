"""The Fubini-Study metric as a torch function."""

from typing import Any

import numpy as np
import torch
from qiskit import QuantumCircuit
from torch.autograd.function import once_differentiable

from .._ir import as_program, parameter_columns, parameter_rows
from .._sim import FubiniStudyMetric
from .._util.checks import check_choice
from ..typing import APPROXIMATIONS, Approximation, ParametersLike


class DifferentiableMetric(torch.nn.Module):
    """The metric g of a circuit (arXiv:2506.21940, Eq. 3), differentiable by every parameter.

    Maps values (..., circuit.num_parameters) to matrices (..., W, W) over the W parameters in
    `wrt`, in double precision. Both passes run on the engine; first derivatives only.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        *,
        wrt: ParametersLike | None = None,
        approx: Approximation = "full",
    ) -> None:
        super().__init__()
        self.program = as_program(circuit)
        columns = parameter_columns(self.program.parameters, wrt)
        approx = check_choice("approx", approx, APPROXIMATIONS)
        self.metric = FubiniStudyMetric(self.program, columns, approx)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        values = torch.as_tensor(values, dtype=torch.float64)
        rows, shape = parameter_rows(self.program.parameters, values.detach().numpy())
        matrices = _MetricFunction.apply(values.reshape(rows.shape), self.metric)
        return matrices.reshape(*shape, *matrices.shape[1:])


class _MetricFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: torch.Tensor, metric: FubiniStudyMetric) -> torch.Tensor:
        ctx.metric = metric
        ctx.save_for_backward(rows)
        return torch.from_numpy(metric.values(_array(rows)))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: torch.Tensor) -> tuple[torch.Tensor, None]:
        (rows,) = ctx.saved_tensors
        return torch.from_numpy(ctx.metric.backward(_array(rows), _array(cotangent))), None


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()
