"""PyTorch on the ranks of a group.

def train(group):
    with lockstep.torch.process_group(group) as device:
        model = DistributedDataParallel(Net().to(device))

Only the ranks need PyTorch: importing this package does not import it.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

    from lockstep._guest.group import ProcessGroup

__all__ = ["process_group"]


def process_group(group: ProcessGroup, *, backend: str | None = None) -> AbstractContextManager[torch.device]:
    """Sets up torch.distributed on the group's ranks for a `with` block, and gives this rank's device.

    All ranks enter the block and leave it together. If one fails, the others get a CollectiveError, and the group stays
    failed. Either way torch.distributed is gone afterwards.

    Args:
        group: The function's group, or a subgroup.
        backend: The back end of torch's default group. Without it, a task with a device gets torch's own `nccl`,
            `xccl` or `hccl`, and any other `lockstep`. With `lockstep` the device is the cpu.
    """
    try:
        from lockstep.torch._session import Session
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise ModuleNotFoundError("lockstep.torch needs PyTorch where the ranks run: pip install torch") from None
    return Session(group, backend)
