"""Chooses the floating-point format for a device."""

from contextlib import AbstractContextManager
from typing import Literal

import torch

from bench import Context
from bench_baselines.linear import FastLinear

Precision = Literal["auto", "float32", "bfloat16"]


def choose_dtype(precision: Precision, context: Context) -> torch.dtype:
    """`auto` is bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if precision == "auto":
        precision = "bfloat16" if _has_bfloat16(torch.device(context.device)) else "float32"
    context.log(precision=precision)
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def autocast(device: str, dtype: torch.dtype) -> AbstractContextManager[object]:
    """Mixed precision or, for float32 on a CPU, its faster matrix product."""
    if dtype is torch.float32 and device == "cpu":
        return FastLinear()
    return torch.autocast(torch.device(device).type, torch.bfloat16, dtype is torch.bfloat16)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
