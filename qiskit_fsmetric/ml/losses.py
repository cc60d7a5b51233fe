"""What a model's outputs mean: the loss that it is trained on, and its score."""

from dataclasses import dataclass

import torch
from torch.nn.functional import cross_entropy, mse_loss


@dataclass(frozen=True)
class CrossEntropy:
    """The outputs are the logits of the classes, and the targets are their indices."""

    outputs: int
    score_name = "accuracy"

    def __call__(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return cross_entropy(outputs, targets)

    def score(self, outputs: torch.Tensor, targets: torch.Tensor, *, whole: bool) -> float:
        return (outputs.argmax(dim=1) == targets).double().mean().item()

    def information(self, outputs: torch.Tensor) -> torch.Tensor:
        """The Fisher information of each row's label by its outputs, (rows, outputs, outputs)."""
        p = outputs.softmax(dim=1)
        return torch.diag_embed(p) - p[:, :, None] * p[:, None]


@dataclass(frozen=True)
class SquaredError:
    """The one output is the target, in standard deviations of the training rows."""

    outputs = 1
    score_name = "r2"

    def __call__(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return mse_loss(outputs[:, 0], targets)

    def score(self, outputs: torch.Tensor, targets: torch.Tensor, *, whole: bool) -> float:
        """R². A batch is measured against the variance of all training rows, which is 1."""
        variance = targets.var(correction=0).item() if whole else 1
        return 1 - self(outputs, targets).item() / (variance or 1)

    def information(self, outputs: torch.Tensor) -> torch.Tensor:
        return torch.ones(len(outputs), 1, 1, dtype=outputs.dtype)


Loss = CrossEntropy | SquaredError
