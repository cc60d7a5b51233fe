"""Expectation values as a torch function, for every mode of differentiation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from .._ir import SplitCircuit
from .._util.checks import check_array
from ..execution import Pullback

Linearize = Callable[[np.ndarray, Sequence[int]], tuple[np.ndarray, Pullback | None]]
Differentiate = Callable[[np.ndarray, Sequence[Sequence[int]]], np.ndarray]
Arguments = tuple[int, ...]
"""What each derivative is taken by: 0 for the input angles, and 1 for the weights."""


def expectation_values(
    angles: torch.Tensor,
    weights: torch.Tensor,
    split: SplitCircuit,
    linearize: Linearize,
    differentiate: Differentiate,
) -> torch.Tensor:
    """Return the values (..., observables), with all their derivatives.

    Args:
        linearize: Gives the values at rows, and a pullback for the columns that it is asked for.
        differentiate: Gives second and higher derivatives by blocks of columns, or raises.
    """
    tracked = torch.is_grad_enabled()
    expected = tuple(k for k, t in enumerate((angles, weights)) if tracked and t.requires_grad)
    return _derivative(angles, weights, _Call(split, linearize, differentiate, expected), ())


class _Call:
    """One call of a layer, which keeps what it has evaluated: a job is bought only once."""

    def __init__(
        self,
        split: SplitCircuit,
        linearize: Linearize,
        differentiate: Differentiate,
        expected: Arguments,
    ) -> None:
        self._split, self._linearize, self._differentiate = split, linearize, differentiate
        self._expected = expected
        self._columns = (split.input_columns, split.weight_columns)
        self._pullbacks: dict[int, Pullback | None] = {}
        self._tensors: dict[Arguments, np.ndarray] = {}

    def values(self, angles: torch.Tensor, weights: torch.Tensor) -> np.ndarray:
        """Evaluate, together with the first derivatives that autograd is expected to ask for."""
        rows = self._split.rows(
            check_array("The input", angles.detach().numpy()),
            check_array("The weights", weights.detach().numpy()),
        )
        self._shape = rows.shape[:-1]
        self._rows = rows.reshape(-1, rows.shape[-1])
        values = self._prepare(self._expected)
        self._count = values.shape[1]
        return values.reshape(*self._shape, self._count)

    def gradients(self, cotangent: np.ndarray, wanted: Arguments) -> dict[int, np.ndarray]:
        """Return the gradient of Σ cotangent · values by each wanted argument, row by row."""
        if missing := tuple(k for k in wanted if k not in self._pullbacks):
            self._prepare(missing)  # Forward mode and vmap give no notice.
        flat = np.ascontiguousarray(cotangent).reshape(-1, self._count)
        whole = {
            pullback: np.zeros_like(self._rows) if pullback is None else pullback(flat)
            for pullback in {self._pullbacks[k] for k in wanted}
        }
        parts = {k: whole[self._pullbacks[k]][:, self._columns[k]] for k in wanted}
        return {k: part.reshape(*self._shape, part.shape[1]) for k, part in parts.items()}

    def tensor(self, by: Arguments) -> np.ndarray:
        """Return the derivatives (..., observables, *widths of the arguments)."""
        if by not in self._tensors:
            if len(by) == 1:
                units = (np.tile(unit, (len(self._rows), 1)) for unit in np.eye(self._count))
                tensor = np.stack([self.gradients(unit, by)[by[0]] for unit in units], axis=-2)
            else:
                flat = self._differentiate(self._rows, [self._columns[k].tolist() for k in by])
                tensor = flat.reshape(*self._shape, *flat.shape[1:])
            self._tensors[by] = tensor
        return self._tensors[by]

    def _prepare(self, arguments: Arguments) -> np.ndarray:
        columns = [column for k in arguments for column in self._columns[k].tolist()]
        values, pullback = self._linearize(self._rows, columns)
        self._pullbacks.update(dict.fromkeys(arguments, pullback))
        return values


def _derivative(
    angles: torch.Tensor, weights: torch.Tensor, call: _Call, by: Arguments
) -> torch.Tensor:
    function = _Transformable if torch._C._are_functorch_transforms_active() else _Derivative
    return function.apply(angles, weights, call, by)


def _evaluate(
    angles: torch.Tensor, weights: torch.Tensor, call: _Call, by: Arguments
) -> torch.Tensor:
    return torch.from_numpy(call.tensor(by) if by else call.values(angles, weights))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: object = None) -> None:
    angles, weights, ctx.call, ctx.by = inputs
    ctx.save_for_backward(angles, weights)
    ctx.save_for_forward(angles, weights)
    ctx.set_materialize_grads(False)


def _is_plain_backward(cotangent: torch.Tensor) -> bool:
    """Whether nothing differentiates or batches this backward pass, so that NumPy may do it."""
    return not (
        torch.is_grad_enabled()
        or forward_ad._current_level >= 0
        or torch._C._are_functorch_transforms_active()
        or torch._C._functorch.is_functorch_wrapped_tensor(cotangent)
        or torch._C._functorch.is_legacy_batchedtensor(cotangent)
    )


class _Derivative(torch.autograd.Function):
    """The values, or a tensor of their derivatives. Its own derivative is the next such tensor."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> torch.Tensor:
        _remember(ctx, inputs)
        return _evaluate(*inputs)

    @staticmethod
    def backward(ctx: Any, cotangent: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        # Autograd sums each gradient over the axes along which its argument was broadcast.
        gradients: list[torch.Tensor | None] = [None] * 4
        wanted = tuple(k for k in (0, 1) if ctx.needs_input_grad[k])
        if cotangent is None:
            pass
        elif not ctx.by and _is_plain_backward(cotangent):
            for k, gradient in ctx.call.gradients(cotangent.detach().numpy(), wanted).items():
                gradients[k] = torch.from_numpy(gradient)
        else:
            angles, weights = ctx.saved_tensors
            axes = tuple(range(-2 - len(ctx.by), -1))
            for k in wanted:
                tensor = _derivative(angles, weights, ctx.call, (*ctx.by, k))
                gradients[k] = (cotangent.unsqueeze(-1) * tensor).sum(axes)
        return tuple(gradients)

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor | None) -> torch.Tensor:
        # Torch turns forward mode off in here, which would make jacfwd(jacfwd(f)) zero.
        with forward_ad._set_fwd_grad_enabled(True):
            angles, weights = (forward_ad.unpack_dual(each).primal for each in ctx.saved_tensors)
            spread = (..., *[None] * (1 + len(ctx.by)), slice(None))
            first, *others = (
                (_derivative(angles, weights, ctx.call, (*ctx.by, k)) * tangent[spread]).sum(-1)
                for k, tangent in enumerate(tangents[:2])
                if tangent is not None
            )
            return sum(others, first)


class _Transformable(_Derivative):
    """The same in the form that torch.func needs, which is slower to call."""

    forward = staticmethod(_evaluate)  # type: ignore[assignment]
    setup_context = staticmethod(_remember)

    @staticmethod
    def vmap(info: object, axes: tuple[int | None, ...], *inputs: Any) -> tuple[torch.Tensor, int]:
        """Make the mapped axis the first of the leading shapes, which broadcast."""
        pairs = zip(inputs[:2], axes[:2], strict=True)
        tensors = [tensor[None] if at is None else tensor.movedim(at, 0) for tensor, at in pairs]
        rank = max(tensor.dim() for tensor in tensors)
        aligned = [tensor[(slice(None), *[None] * (rank - tensor.dim()))] for tensor in tensors]
        return _derivative(*aligned, *inputs[2:]), 0
