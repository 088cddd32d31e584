"""The wheel and the git URL, installed with no index, and a job from each outside the checkout."""

import shutil
import sys

import pytest

from processes import JAR, JOBS, ROOT, TWO_EXECUTORS, run

pytestmark = pytest.mark.packaging

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir"]


def check_installs_and_runs(requirement, folder, master):
    site = folder / "site"
    run([*PIP, "install", *OFFLINE, "--target", site, requirement], folder)
    assert (site / "lockstep" / "py.typed").is_file()
    output = run([sys.executable, shutil.copy(JOBS / "configured.py", folder), master], folder, PYTHONPATH=site)
    assert {f"package {site}/lockstep/__init__.py", "sums [45, 45]"} <= set(output)


def test_the_wheel_carries_the_jar(tmp_path):
    run([*PIP, "wheel", *OFFLINE, ROOT], tmp_path, LOCKSTEP_JAR=JAR)
    (wheel,) = tmp_path.glob("lockstep-*-py3-none-linux_*.whl")
    check_installs_and_runs(wheel, tmp_path, TWO_EXECUTORS)


def test_a_git_url_builds_the_jar(tmp_path):
    """This installs the last commit, not the working tree."""
    check_installs_and_runs(f"git+{ROOT.as_uri()}", tmp_path, "local[2]")
