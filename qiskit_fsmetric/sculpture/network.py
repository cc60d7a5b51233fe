"""The meta-model's network."""

import math

import numpy as np
import torch
from torch.nn.functional import linear

from .._util.limits import require_memory

CENTRE = math.pi / 2
# The σ of Algorithm 1.
INITIAL_SPREAD = 0.03


class MetaNetwork(torch.nn.Module):
    """A shared encoder and one head for each weight (arXiv:2506.21940, section IV.2).

    The outputs fill an interval of length `span` around π/2; a span of π gives π·sigmoid.
    The heads also see the inputs themselves, since undoing an encoding rotation is a linear map.
    """

    mean: torch.Tensor
    spread: torch.Tensor
    span: torch.Tensor

    def __init__(
        self, num_inputs: int, num_weights: int, hidden: int, rng: np.random.Generator
    ) -> None:
        super().__init__()
        # The parameters, their gradients and AdamW's two moments.
        require_memory(32 * (hidden + num_inputs) * (hidden + num_weights), "The network")
        self.encoder = torch.nn.Sequential(
            _Dense(num_inputs, hidden, rng),
            torch.nn.Tanh(),
            _Dense(hidden, hidden, rng),
            torch.nn.Tanh(),
        )
        self.heads = _Dense(hidden + num_inputs, num_weights, rng)
        self.register_buffer("mean", torch.zeros(num_inputs, dtype=torch.float64))
        self.register_buffer("spread", torch.ones((), dtype=torch.float64))
        self.register_buffer("span", torch.tensor(math.pi, dtype=torch.float64))

    def forward(self, angles: torch.Tensor) -> torch.Tensor:
        inputs = (angles - self.mean) / self.spread
        logits = self.heads(torch.cat([self.encoder(inputs), inputs], dim=-1))
        return self.span * torch.sigmoid(logits) + (CENTRE - self.span / 2)

    def adapt(self, angles: np.ndarray, span: float) -> None:
        """Centre the inputs on the training rows, and set the length of the output range."""
        self.mean.copy_(torch.from_numpy(angles.mean(axis=0)))
        self.spread.fill_(max(math.sqrt(angles.var(axis=0).mean()), 0.1))
        self.span.fill_(span)

    @torch.no_grad()
    def widen(self, rng: np.random.Generator) -> None:
        """Spread the encoder over the bend of tanh. From small weights it stays nearly linear."""
        for layer in self.encoder:
            if isinstance(layer, _Dense):
                layer.weight.div_(INITIAL_SPREAD * math.sqrt(layer.weight.shape[1]))
                layer.bias.add_(torch.from_numpy(rng.normal(0, 0.5, len(layer.bias))))

    @torch.no_grad()
    def start_at(self, output: np.ndarray) -> None:
        """Make the network return `output` for every input."""
        self.heads.weight.zero_()
        self.heads.bias.copy_(torch.logit((torch.from_numpy(output) - CENTRE) / self.span + 0.5))


class _Dense(torch.nn.Module):
    """A linear layer with normal weights (Algorithm 1) that leaves torch's global seed alone."""

    def __init__(self, fan_in: int, fan_out: int, rng: np.random.Generator) -> None:
        super().__init__()
        weight = rng.normal(0, INITIAL_SPREAD, (fan_out, fan_in))
        self.weight = torch.nn.Parameter(torch.from_numpy(weight))
        self.bias = torch.nn.Parameter(torch.zeros(fan_out, dtype=torch.float64))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return linear(inputs, self.weight.double(), self.bias.double())
