"""Spark in processes of its own, on loopback."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pyspark

ROOT = Path(__file__).resolve().parents[4]
JAR = ROOT / "spark-plugin" / "target" / "lockstep.jar"
SOURCE = ROOT / "spark-plugin" / "src" / "main" / "python"
JOBS = Path(__file__).resolve().parent / "jobs"
SPARK_HOME = Path(pyspark.__file__).parent
TWO_EXECUTORS = "local-cluster[2,1,1024]"
SUBMIT = SPARK_HOME / "bin" / "spark-submit"


@contextmanager
def started(command, folder, **variables):
    """Runs a command in a folder, with its output in the file `log` there, and at the end kills all that it started."""
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run(command, folder, **variables):
    """Returns the output's lines, having checked that the command succeeded."""
    with started(command, folder, **variables) as process:
        status = process.wait(timeout=600)
    output = (folder / "log").read_text()
    assert status == 0, output
    return output.splitlines()
