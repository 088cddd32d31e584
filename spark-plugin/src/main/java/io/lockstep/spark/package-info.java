/** Collectives on Spark's DataFrames and in its barrier tasks. Start at {@link io.lockstep.spark.Lockstep}. */
package io.lockstep.spark;
