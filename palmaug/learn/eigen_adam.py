"""Adam in the eigenbasis of each layer's gradients.

Neighbouring pixels and pooled sigmoids are nearly copies of each other, and Adam, which scales each weight alone,
crawls along the directions in which they differ. This is the optimiser known as SOAP, on the inputs' side only.
"""

from typing import Any

import torch

MOMENTUM, SQUARES, COVARIANCE = 0.9, 0.99, 0.98  # what each running mean keeps at an update
TINY = 1e-9
WIDE_INPUTS, MOST_INPUTS = 500, 2048  # a wider layer's basis is renewed less often; past the most, it gets plain Adam
FIRST_RENEWALS = (4, 16, 40, 100)  # steps
RENEWAL_STEPS, WIDE_RENEWAL_STEPS, WIDE_SAMPLING_STEPS = 50, 300, 4


class EigenAdam(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], rate: float) -> None:
        super().__init__(groups, {"lr": rate, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                direction = _direction(self.state[weights], weights.grad.reshape(len(weights), -1))
                if group["weight_decay"]:
                    weights.mul_(max(1 - group["lr"] * group["weight_decay"], 0))
                weights.sub_(direction.view_as(weights), alpha=group["lr"])


def _direction(state: dict[str, torch.Tensor], gradient: torch.Tensor) -> torch.Tensor:
    inputs = gradient.shape[1]
    turned = 1 < inputs <= MOST_INPUTS
    if not state:
        state.update(
            step=torch.zeros((), dtype=torch.int64), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient)
        )
        if turned:
            state.update(covariance=gradient.new_zeros(inputs, inputs), basis=torch.eye(inputs, device=gradient.device))
    step = int(state["step"].add_(1))
    if turned:
        wide = inputs > WIDE_INPUTS
        if not wide or step % WIDE_SAMPLING_STEPS == 1:
            state["covariance"].addmm_(gradient.T, gradient, beta=COVARIANCE)
        if step in FIRST_RENEWALS or step % (WIDE_RENEWAL_STEPS if wide else RENEWAL_STEPS) == 0:
            _renew(state)
        gradient = gradient @ state["basis"]
    mean, square = state["mean"].lerp_(gradient, 1 - MOMENTUM), state["square"].lerp_(gradient.square(), 1 - SQUARES)
    direction = mean / (square / (1 - SQUARES**step)).sqrt_().add_(TINY).mul_(1 - MOMENTUM**step)
    return direction @ state["basis"].T if turned else direction


def _renew(state: dict[str, torch.Tensor]) -> None:
    """Take the covariance's present eigenvectors as the basis, and carry the running means over into it."""
    covariance = state["covariance"].double()  # in float32 the solver can fail on the many eigenvalues near 0
    basis = torch.linalg.eigh(covariance).eigenvectors.float().contiguous()
    turn = state["basis"].T @ basis
    state.update(basis=basis, mean=state["mean"] @ turn, square=state["square"] @ turn.square())
