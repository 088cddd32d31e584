"""Where lockstep.jar is."""

from pathlib import Path

_NAME = "lockstep.jar"


def find() -> Path:
    package = Path(__file__).resolve().parent
    # Imported from the jar itself, as --py-files does it.
    if package.parent.suffix == ".jar" and package.parent.is_file():
        return package.parent
    if (package / _NAME).is_file():
        return package / _NAME
    if package.match("src/main/python/lockstep") and (built := package.parents[3] / "target" / _NAME).is_file():
        return built
    raise FileNotFoundError(
        f"There is no {_NAME} for the package in {package}: install Lockstep with pip,"
        " or in a checkout run: mvn package -Dquick -DskipTests"
    )
