"""Pickles functions and their results."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.util import find_spec


def dumps(value: object) -> bytes:
    """A pickle names the cloudpickle that wrote it, and where Spark runs, every process is sure to have PySpark's."""
    is_sparks = sys.modules.get("pyspark") is not None or find_spec("cloudpickle") is None
    try:
        pickler = import_module("pyspark.cloudpickle" if is_sparks else "cloudpickle")
    except ImportError:
        raise ImportError("Lockstep needs cloudpickle where PySpark is absent: pip install cloudpickle") from None
    blob: bytes = pickler.dumps(value)
    return blob
