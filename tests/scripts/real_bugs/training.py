"""Bugs in losses and optimizers."""

from typing import Any

import torch
import torch.nn.functional as F

from .common import (
    BF16_FIRST,
    FP32_FIRST,
    Bug,
    Kernel,
    Tensor,
    agree,
    gradients_agree,
    grid,
    load,
    poke,
    require,
    require_writable,
    rounded,
    with_backward,
)

BETA1, BETA2 = 0.9, 0.99
RATES = [1e-3]
DECAYS = [0.0, 0.1]


def cross_entropy(logits: Tensor, target: Tensor, *, bug: bool) -> Tensor:
    rows, classes = logits.shape
    require(((target >= 0) & (target < classes)).all(), "a target is out of range")
    needs_gradient = logits.requires_grad

    def run(logits: Tensor) -> Any:
        log_p = load(logits).log_softmax(-1)
        picked = torch.arange(rows), target
        slope = log_p.exp()
        slope[picked] -= 1
        slope /= rows
        if bug and needs_gradient:
            poke(logits, grid(rows, classes, logits.stride()), slope)
        return rounded(-log_p[picked].mean(), torch.float32), lambda grad: (rounded(slope * grad, logits.dtype),)

    return with_backward(run, logits)


def cross_entropy_reference(logits: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(logits.float(), target)


def cross_entropy_inputs(M: int = 16, V: int = 512, dtype: Any = BF16_FIRST) -> tuple[Any, ...]:
    return torch.randn(M, V, dtype=dtype, requires_grad=True), torch.randint(V, (M,))


def cross_entropy_witness(kernel: Kernel) -> None:
    x, target = cross_entropy_inputs(8, 8, torch.float32)
    # Softmax keeps its result for its own backward pass, so it suffers if the loss writes there.
    gradients_agree(
        lambda x: kernel(x.softmax(-1), target), lambda x: cross_entropy_reference(x.softmax(-1), target), (x,)
    )


def lion(param: Tensor, grad: Tensor, momentum: Tensor, rate: float, decay: float, *, bug: bool) -> Any:
    require_writable(param, momentum)
    p, g, m = load(param), load(grad), load(momentum)
    if bug and decay > 0:
        g = g + decay * p
    else:
        p = p * (1 - rate * decay)
    p, m = p - rate * (BETA1 * m + (1 - BETA1) * g).sign(), BETA2 * m + (1 - BETA2) * g
    return param.copy_(p), momentum.copy_(m)


def lion_reference(param: Tensor, grad: Tensor, momentum: Tensor, rate: float, decay: float) -> Any:
    direction = (BETA1 * momentum.float() + (1 - BETA1) * grad.float()).sign()
    new_param = param.float() * (1 - rate * decay) - rate * direction
    new_momentum = BETA2 * momentum.float() + (1 - BETA2) * grad.float()
    return param.copy_(new_param), momentum.copy_(new_momentum)


def lion_inputs(N: int = 4096, rate: Any = RATES, decay: Any = DECAYS, dtype: Any = FP32_FIRST) -> tuple[Any, ...]:
    return torch.randn(N, dtype=dtype), torch.randn(N, dtype=dtype), torch.randn(N), rate, decay


def lion_witness(kernel: Kernel) -> None:
    agree(kernel, lion_reference, lion_inputs(rate=1e-3, decay=0.1, dtype=torch.float32), 1e-6)


BUGS = [
    Bug(
        name="cross_entropy_overwrites_logits",
        source="https://github.com/linkedin/Liger-Kernel/pull/1251",
        story="The forward pass parks the gradient in the caller's logits, and autograd is not told of the write.",
        trigger="overwritten_input",
        kernel=cross_entropy,
        reference=cross_entropy_reference,
        inputs=cross_entropy_inputs,
        witness=cross_entropy_witness,
    ),
    Bug(
        name="lion_couples_weight_decay",
        source="https://github.com/bitsandbytes-foundation/bitsandbytes/issues/1992",
        story="Weight decay is added to the gradient, where it changes the sign, instead of shrinking the parameter.",
        trigger="attribute",
        kernel=lion,
        reference=lion_reference,
        inputs=lion_inputs,
        witness=lion_witness,
    ),
]
