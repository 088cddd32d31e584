"""Times allReduce from Python between two executors, in turns with PyTorch's Gloo in the same two processes."""

from __future__ import annotations

import functools
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from pyspark.sql import SparkSession

import lockstep

RANKS = 2
ROUNDS = 5
SAMPLES = 15
SAMPLE_SECONDS = 0.004
WARM_UP_SECONDS = 0.1
COMPILE_SECONDS = 5
SIZES = {"8 B": 8, "1 KiB": 1 << 10, "64 KiB": 64 << 10, "1 MiB": 1 << 20, "16 MiB": 16 << 20, "128 MiB": 128 << 20}


def sample(group: lockstep.ProcessGroup, call: Callable[[], object], calls: int) -> float:
    """Returns the slowest rank's mean time for a call."""
    group.barrier()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return group.all_reduce((time.perf_counter() - start) / calls, "max")


def warm_up(group: lockstep.ProcessGroup, call: Callable[[], object], duration: float) -> int:
    """Returns how many calls make a sample."""
    calls, spent = 1, 0.0
    while spent < duration:
        seconds = sample(group, call, calls)
        spent += seconds * calls
        calls = 1 + int(SAMPLE_SECONDS / seconds)
    return calls


def measure(store: str, group: lockstep.ProcessGroup) -> dict[tuple[str, str], float]:
    import torch
    import torch.distributed

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=group.rank, world_size=group.size)
    warm_up(group, functools.partial(group.all_reduce, np.zeros(2, np.float32)), COMPILE_SECONDS)
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for name, size in SIZES.items():
            plain, allocated = np.zeros(size // 4, np.float32), group.allocate(size // 4, np.float32)
            for contender, array, call in [
                ("gloo", plain, functools.partial(torch.distributed.all_reduce, torch.from_numpy(plain))),
                ("plain", plain, functools.partial(group.all_reduce, plain)),
                ("allocated", allocated, functools.partial(group.all_reduce, allocated)),
            ]:
                array[:] = group.rank + 1
                call()
                if not (array == RANKS * (RANKS + 1) // 2).all():
                    raise AssertionError(f"{contender} gave a wrong sum at {name}")
                array[:] = 0
                calls = warm_up(group, call, WARM_UP_SECONDS)
                samples[name, contender] += [sample(group, call, calls) for _ in range(SAMPLES)]
    torch.distributed.destroy_process_group()
    return {key: statistics.median(seconds) * 1e6 for key, seconds in samples.items()}


def main(folder: str) -> None:
    spark = lockstep.configure(SparkSession.builder.master(f"local-cluster[{RANKS},1,1024]")).getOrCreate()
    micros = lockstep.run(spark, RANKS, functools.partial(measure, f"{folder}/gloo"))[0]
    print("| Size | Gloo, us | Lockstep, any array, us | Ratio | Lockstep, allocate, us | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in SIZES:
        gloo = micros[name, "gloo"]
        ours = [f"{micros[name, way]:,.0f} | {gloo / micros[name, way]:.1f}x" for way in ("plain", "allocated")]
        print(f"| {name} | {gloo:,.0f} | {' | '.join(ours)} |")


if __name__ == "__main__":
    main(sys.argv[1])
