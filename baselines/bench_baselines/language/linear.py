"""Frozen linear layers on the fastest matrix product of their device."""

from typing import Literal

import torch
from torch import Tensor, nn


class FrozenLinear(nn.Module):
    """`nn.Linear` for inference, optionally followed by an exact GELU.

    On a CPU with oneDNN the weight is laid out for its kernels once, not at every call. This also
    moves float32 products from MKL to oneDNN, which is over twice as fast on AMD processors.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor | None, then: Literal["none", "gelu"] = "none"
    ) -> None:
        """`weight` is outputs x inputs, already on its device and in its final format."""
        super().__init__()
        self.weight = weight.detach().contiguous()
        self.bias = None if bias is None else bias.detach()
        self.then = then
        if _has_onednn(weight):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 256)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(
                inputs, self.weight, self.bias, self.then, [], "none"
            )
        outputs = nn.functional.linear(inputs, self.weight, self.bias)
        return nn.functional.gelu(outputs) if self.then == "gelu" else outputs


def _has_onednn(weight: Tensor) -> bool:
    if not (weight.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    return weight.dtype is torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
