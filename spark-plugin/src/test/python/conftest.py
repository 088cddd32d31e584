import re
import sys
import time

import pyspark
import pytest
from pyspark import cloudpickle
from pyspark.sql import SparkSession

import lockstep
from processes import SPARK_HOME, SUBMIT, started

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
DEFAULTS = f"""
spark.ui.enabled false
spark.ui.showConsoleProgress false
spark.sql.shuffle.partitions 4
spark.sql.catalogImplementation in-memory
spark.driver.extraJavaOptions {QUICK_START}
spark.executor.extraJavaOptions {QUICK_START}
spark.stage.maxConsecutiveAttempts 2
spark.lockstep.timeout 2min
"""


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="run the verbs through a Spark Connect server")


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Keeps every Spark of the tests on this PySpark, on loopback and out of the checkout."""
    folder = tmp_path_factory.mktemp("spark")
    (folder / "spark-defaults.conf").write_text(DEFAULTS)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SPARK_REMOTE", "PYSPARK_SUBMIT_ARGS", "PYSPARK_DRIVER_PYTHON", "PYTHONPATH"):
            patch.delenv(name, raising=False)
        patch.setenv("SPARK_HOME", str(SPARK_HOME))
        patch.setenv("SPARK_SCALA_VERSION", "2.12" if pyspark.__version__.startswith("3.") else "2.13")
        patch.setenv("SPARK_CONF_DIR", str(folder))
        patch.setenv("SPARK_LOCAL_DIRS", str(folder))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.chdir(folder)
        yield


@pytest.fixture(scope="session")
def spark(request):
    """A session with 4 task slots."""
    if request.config.getoption("--connect"):
        session = SparkSession.builder.remote(request.getfixturevalue("connect_url"))
    else:
        session = SparkSession.builder.master("local[4]")
    session = lockstep.configure(session).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def connect_url(tmp_path_factory):
    """The address of a server that knows nothing of Lockstep."""
    if pyspark.__version__.startswith("3."):
        pytest.skip("PySpark 3.5 has no Connect server, and the one from Maven cannot be kept to loopback")
    folder = tmp_path_factory.mktemp("connect")
    command = [SUBMIT, "--master", "local[4]", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    command += ["--conf", "spark.connect.grpc.binding.address=127.0.0.1", "--conf", "spark.connect.grpc.binding.port=0"]
    with started([*command, "spark-internal"], folder) as process:
        deadline = time.monotonic() + 180
        while not (port := re.search(r"Connect server started at: \S+:(\d+)\s", (folder / "log").read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail("The server did not start:\n" + (folder / "log").read_text())
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port[1]}"


@pytest.fixture(autouse=True)
def _functions_by_value(request):
    """Python workers cannot import the tests."""
    cloudpickle.register_pickle_by_value(request.module)


@pytest.fixture
def on_ranks(spark):
    """A decorator that runs a function's assertions on each of so many ranks."""

    def run(ranks, function):
        assert lockstep.run(spark, ranks, lambda group: (function(group), group.rank)[1]) == list(range(ranks))

    return lambda ranks: lambda function: run(ranks, function)
