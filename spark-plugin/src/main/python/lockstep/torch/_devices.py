"""A task's device, as torch knows it."""

from __future__ import annotations

from importlib import import_module
from typing import NamedTuple

import torch


class Kind(NamedTuple):
    device_type: str
    backend: str
    # The package that adds the type to torch.
    package: str = "torch"


# torch calls AMD's devices and library by NVIDIA's names.
KINDS = {
    "cuda": Kind("cuda", "nccl"),
    "rocm": Kind("cuda", "nccl"),
    "xpu": Kind("xpu", "xccl"),
    "npu": Kind("npu", "hccl", "torch_npu"),
}


def select(assigned: str) -> tuple[torch.device, str]:
    """Makes a device such as `cuda:1` the current one, and returns it with torch's back end for it."""
    name, _, index = assigned.partition(":")
    kind = KINDS[name]
    remedy = 'To train on the cpu instead, pass backend="lockstep"'
    try:
        import_module(kind.package)
    except ImportError as error:
        raise RuntimeError(f"This rank has {assigned}, which needs {kind.package} ({error}). {remedy}") from None
    runtime = getattr(torch, kind.device_type)
    if int(index) >= (count := runtime.device_count()):
        raise RuntimeError(
            f"This rank has {assigned}, but PyTorch {torch.__version__} sees {count} {kind.device_type} devices:"
            f" install a build of it for them, and check the driver. {remedy}"
        )
    runtime.set_device(int(index))
    return torch.device(kind.device_type, int(index)), kind.backend


def synchronize(device: torch.device) -> None:
    if device.type != "cpu":
        getattr(torch, device.type).synchronize(device)
