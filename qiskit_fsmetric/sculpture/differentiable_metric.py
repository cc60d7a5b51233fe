"""The Fubini-Study metric as a torch function."""

from typing import Any, NoReturn

import numpy as np
import torch
from qiskit import QuantumCircuit

from .._ir import as_program, parameter_columns, parameter_rows, read_roles
from .._sim import FubiniStudyMetric
from .._util.checks import check_choice
from ..errors import InputError
from ..typing import APPROXIMATIONS, Approximation, InputsLike, ParametersLike


class DifferentiableMetric(torch.nn.Module):
    """The metric g of a circuit (arXiv:2506.21940, Eq. 3), differentiable by every parameter.

    Maps values (..., circuit.num_parameters) to matrices (..., W, W) over the W parameters in
    `wrt`, in double precision. Both passes run on the engine. It has first derivatives in reverse
    mode: second derivatives, forward mode and torch.func raise an error.

    Args:
        circuit: A logical or transpiled circuit.
        wrt: The trainable parameters. The default is all.
        inputs: The data parameters, as the opposite of `wrt`. Their values are part of each row.
        approx: "full", "block-diag" or "diag".

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> metric = DifferentiableMetric(real_amplitudes(2, reps=1))
        >>> tuple(metric(torch.rand(8, 4)).shape)
        (8, 4, 4)
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        *,
        wrt: ParametersLike | None = None,
        inputs: InputsLike | None = None,
        approx: Approximation = "full",
    ) -> None:
        super().__init__()
        self.program = as_program(circuit)
        wrt, _ = read_roles(self.program.parameters, wrt, inputs, None)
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
    def backward(ctx: Any, cotangent: torch.Tensor) -> tuple[torch.Tensor, None]:
        (rows,) = ctx.saved_tensors
        return _MetricGradient.apply(rows, cotangent, ctx.metric), None


class _MetricGradient(torch.autograd.Function):
    """Stays in the graph to refuse a second derivative, which would otherwise count as zero."""

    @staticmethod
    def forward(
        ctx: Any, rows: torch.Tensor, cotangent: torch.Tensor, metric: FubiniStudyMetric
    ) -> torch.Tensor:
        return torch.from_numpy(metric.backward(_array(rows), _array(cotangent)))

    @staticmethod
    def backward(ctx: Any, cotangent: torch.Tensor) -> NoReturn:
        raise InputError("DifferentiableMetric has no second derivatives.")


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()
