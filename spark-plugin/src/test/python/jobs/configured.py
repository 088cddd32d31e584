"""A job that calls configure, on the master that its argument names."""

import sys

from pyspark.sql import SparkSession

import lockstep

spark = lockstep.configure(SparkSession.builder.master(sys.argv[1])).getOrCreate()
print("package", lockstep.__file__)
print("plugins", spark.conf.get("spark.plugins"))
print("jars", *sorted(jar.rpartition("/")[2] for jar in spark.conf.get("spark.jars").split(",")))
print("sums", [row.id for row in lockstep.on(spark.range(10), ranks=2).all_reduce("sum", "id").collect()])
spark.stop()
