"""The Muon optimizer in float32. Torch's casts to bfloat16, which many processors only emulate."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
FLOOR = 4e-6  # directions with less than this share of a step's power are not amplified


class Muon(torch.optim.Optimizer):
    """Steps along the nearest orthogonal matrix to the momentum, as far as Adam would go."""

    def __init__(self, groups: Iterable[dict[str, Any]], decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                mean = self.state[matrix].setdefault("mean", torch.zeros_like(matrix))
                ahead = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
                matrix.mul_(1 - group["lr"] * group["decay"])
                matrix.sub_(orthogonal(ahead), alpha=0.2 * group["lr"] * max(matrix.shape) ** 0.5)


def orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    powers, directions = torch.linalg.eigh(matrix @ matrix.T)
    return directions * (powers.clamp(min=0) + FLOOR).rsqrt() @ directions.T @ matrix
