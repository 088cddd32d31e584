"""Ranks that Spark gives made-up GPUs, with the cpu and Gloo standing in for them."""

import os
import signal
import sys
from pathlib import Path
from unittest import mock

from pyspark import TaskContext
from pyspark.sql import SparkSession

import lockstep
import lockstep.torch

discovery = Path("gpus").resolve()
discovery.write_text("""#!/bin/sh\necho '{"name": "gpu", "addresses": ["5", "7"]}'\n""")
discovery.chmod(0o755)
builder = SparkSession.builder.master(sys.argv[1]).config("spark.stage.maxConsecutiveAttempts", 1)
for key, value in {
    "worker.resource.gpu.amount": 2,
    "worker.resource.gpu.discoveryScript": discovery,
    "executor.resource.gpu.amount": 2,
    "task.resource.gpu.amount": 1,
    "executorEnv.CUDA_VISIBLE_DEVICES": "7,6,5",
    "executorEnv.GLOO_SOCKET_IFNAME": "lo",
}.items():
    builder = builder.config(f"spark.{key}", str(value))
spark = lockstep.configure(builder).getOrCreate()


def train(group, fate=None):
    import torch

    from lockstep.torch import _devices

    with (
        mock.patch.dict(_devices.KINDS, cuda=_devices.Kind("cpu", "gloo")),
        mock.patch.object(torch.cpu, "device_count", return_value=3),
        lockstep.torch.process_group(group) as device,
    ):
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
        if fate and group.rank == 1:
            model.module.weight.register_hook(lambda gradient: fate())
        model(torch.tensor([[1.0 + 2 * group.rank]])).sum().backward()
        backend = torch.distributed.get_backend()
    (address,) = TaskContext.get().resources()["gpu"].addresses
    return address, group.device, group.backend, device.index, backend, model.module.weight.grad.item()


def set_up(group):
    with lockstep.torch.process_group(group):
        pass


def blame(function):
    try:
        lockstep.run(spark, 2, function)
    except lockstep.CollectiveError as error:
        return error.failed_rank, str(error)
    return None, ""


for run in ("first", "second"):
    print(run, sorted(lockstep.run(spark, 2, train)))
rank, text = blame(lambda group: train(group, lambda: 1 / 0))
print("raised", rank, "ZeroDivisionError" in text)
print("killed", blame(lambda group: train(group, lambda: os.kill(os.getpid(), signal.SIGKILL)))[0])
print("no device", "cuda devices: install a build" in blame(set_up)[1])
print("on the host", lockstep.run(spark, 2, lambda group: group.device, backend="cpu"))
spark.stop()
