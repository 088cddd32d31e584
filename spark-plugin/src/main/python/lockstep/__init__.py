"""Collectives for Apache Spark.

spark = lockstep.configure(SparkSession.builder).getOrCreate()
lockstep.on(df, ranks=4).all_reduce("sum", "price", "features").show()
"""

from lockstep._builder import configure
from lockstep._permutation import Shift, shift
from lockstep._reduction import Reduction
from lockstep._session import attach
from lockstep._verbs import RankedDataFrame, on

__all__ = ["RankedDataFrame", "Reduction", "Shift", "attach", "configure", "on", "shift"]
