"""A job that attaches to a session whose two executors have run tasks, and calls a verb from another thread."""

from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession

import lockstep


def sums():
    return [row.id for row in lockstep.on(spark.range(10), ranks=2).all_reduce("sum", "id").collect()]


spark = SparkSession.builder.master("local-cluster[2,1,1024]").getOrCreate()
spark.range(0, 4, 1, 4).collect()
lockstep.attach(spark)
with ThreadPoolExecutor() as pool:
    print("sums", pool.submit(sums).result())
spark.stop()
