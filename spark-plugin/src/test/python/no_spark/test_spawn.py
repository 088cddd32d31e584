import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lockstep

JAR = Path(__file__).resolve().parents[4] / "target" / "lockstep.jar"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid):
    return {
        int(each) for task in Path(f"/proc/{pid}/task").iterdir() for each in (task / "children").read_text().split()
    }


def assert_all_end(pids):
    deadline = time.monotonic() + 30
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not list(filter(is_running, pids))


def test_each_rank_is_a_process_with_the_group():
    results = lockstep.spawn(3, lambda group: (os.getpid(), group.device, group.all_reduce(np.full(2, group.rank + 1))))
    assert len({os.getpid(), *(pid for pid, _, _ in results)}) == 4
    assert [(device, list(total)) for _, device, total in results] == [("cpu", [6, 6])] * 3


def test_ranks_get_their_rows_and_devices():
    def job(group, batches):
        return group.objects.all_gather(list(pd.concat(batches).x)), group.device, group.backend

    rows = [pd.DataFrame({"x": [1, 2]}), pd.DataFrame({"x": []})]
    assert lockstep.spawn(2, job, rows, devices=["cuda:3", "npu:0"]) == [
        ([[1, 2], []], "cuda:3", "nccl"),
        ([[1, 2], []], "npu:0", "hccl"),
    ]


def test_only_members_ask_for_a_subgroup():
    def job(group):
        for ranks, kind, text in [([group.rank, 3], ValueError, "use 0 to 2"), ({0, 1}, TypeError, "give a list")]:
            with pytest.raises(kind, match=text):
                group.subgroup(ranks)
        seen = None if group.rank == 1 else group.subgroup([2, 0]).objects.all_gather(group.rank)
        return seen, group.all_reduce(1)

    assert lockstep.spawn(3, job) == [([2, 0], 3), (None, 3), ([2, 0], 3)]


def divide_by_zero():
    return 1 / 0


@pytest.mark.parametrize(
    ("fail", "text"),
    [
        (divide_by_zero, r"(?s)rank 1 failed: Traceback .* in divide_by_zero.*ZeroDivisionError"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "rank 1 failed: its process was killed by signal 9"),
        (lambda: os._exit(0), "rank 1 failed: its process exited with status 0"),
    ],
    ids=["raises", "killed", "exits"],
)
def test_a_failed_rank_ends_the_call_and_every_process(fail, text, tmp_path):
    def job(group):
        child = subprocess.Popen(["sleep", "600"])
        (tmp_path / str(group.rank)).write_text(f"{os.getpid()} {child.pid}")
        group.barrier()
        [group.barrier, fail, lambda: time.sleep(600)][group.rank]()

    before = children_of(os.getpid())
    with pytest.raises(lockstep.CollectiveError, match=text) as caught:
        lockstep.spawn(3, job)
    assert caught.value.failed_rank == 1
    assert children_of(os.getpid()) == before
    assert_all_end([int(pid) for file in tmp_path.iterdir() for pid in file.read_text().split()])


def test_a_rank_that_returns_early_or_stalls_is_blamed():
    with pytest.raises(lockstep.CollectiveError, match="rank 1") as caught:
        lockstep.spawn(2, lambda group: group.rank or group.barrier())
    assert caught.value.failed_rank == 1
    with pytest.raises(lockstep.CollectiveError, match="timed out") as caught:
        lockstep.spawn(2, lambda group: time.sleep(600) if group.rank else group.barrier(), timeout=3)
    assert caught.value.failed_rank == 1


def test_it_runs_from_the_jar_with_no_pyspark_and_ends_with_its_caller(tmp_path):
    pytest.importorskip("cloudpickle")
    (tmp_path / "pyspark.py").write_text("raise ImportError('there is no PySpark here')")
    script = (
        "import lockstep, lockstep.torch, time\n"
        "print(lockstep.__file__, flush=True)\n"
        "lockstep.spawn(2, lambda group: (print(group.objects.all_gather(group.rank), flush=True), time.sleep(600)))"
    )
    environment = {**os.environ, "PYTHONPATH": f"{JAR}:{tmp_path}"}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE, text=True) as caller:
        try:
            lines = [caller.stdout.readline().strip() for _ in range(3)]
            started = children_of(caller.pid)
        finally:
            caller.kill()
    assert lines == [f"{JAR}/lockstep/__init__.py", "[0, 1]", "[0, 1]"]
    assert len(started) == 3
    assert_all_end(started)


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: lockstep.spawn(0, print), ValueError, "Invalid number of ranks 0"),
        (lambda: lockstep.spawn(1, "f"), TypeError, "takes the group first"),
        (lambda: lockstep.spawn(2, print, [pd.DataFrame()]), ValueError, "1 entries, .* each of 2 ranks"),
        (lambda: lockstep.spawn(1, print, pd.DataFrame()), TypeError, "a list with an entry for each rank"),
        (lambda: lockstep.spawn(1, print, [[1]]), TypeError, "a pandas DataFrame for each rank"),
        (lambda: lockstep.spawn(1, print, devices=["gpu"]), ValueError, "'gpu' .* as in cuda:0"),
    ],
)
def test_bad_arguments_say_what_to_change(call, kind, text):
    with pytest.raises(kind, match=text):
        call()


def test_a_missing_java_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="has no bin/java"):
        lockstep.spawn(1, print)
    monkeypatch.delenv("JAVA_HOME")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="no java on PATH"):
        lockstep.spawn(1, print)
