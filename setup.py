"""Builds the wheel: the Python package, and lockstep.jar inside it. LOCKSTEP_JAR names a jar that is built already."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
WORK = Path("target", "wheel")


def version() -> str:
    return ElementTree.parse(ROOT / "pom.xml").findtext("{*}version", "").replace("-SNAPSHOT", ".dev0")


def jar() -> Path:
    if given := os.environ.get("LOCKSTEP_JAR"):
        if not Path(given).is_file():
            raise SystemExit(f"error: LOCKSTEP_JAR is {given}, which is no file: give the full path of lockstep.jar")
        return Path(given)
    if missing := [tool for tool in ("mvn", "cmake", "make") if not shutil.which(tool)]:
        raise SystemExit(
            f"error: cannot build lockstep.jar without {', '.join(missing)}"
            " (Debian, Ubuntu: apt install openjdk-17-jdk-headless maven cmake make g++)"
        )
    maven = ["mvn", "--batch-mode", "--no-transfer-progress", "-Dquick", "-Dmaven.test.skip=true"]
    if subprocess.run([*maven, "--projects", "spark-plugin", "--also-make", "package"], cwd=ROOT).returncode != 0:
        raise SystemExit("error: the build of lockstep.jar failed; its log is above")
    return ROOT / "spark-plugin" / "target" / "lockstep.jar"


class BuildWithJar(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "lockstep")
        # Or a module that was deleted since the last build would stay in the wheel.
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        package.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(jar(), package / "lockstep.jar")


WORK.mkdir(parents=True, exist_ok=True)
setup(
    version=version(),
    cmdclass={"build_py": BuildWithJar},
    options={
        "build": {"build_base": str(WORK)},
        "egg_info": {"egg_base": str(WORK)},
        # The jar holds the engine for this machine's processor.
        "bdist_wheel": {"plat_name": sysconfig.get_platform()},
    },
)
