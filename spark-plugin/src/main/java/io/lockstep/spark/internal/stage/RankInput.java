package io.lockstep.spark.internal.stage;

import java.util.OptionalInt;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A stage's rows, and how they are to be divided among the ranks.
 *
 * @param rows may run jobs, so it is called only at the first action
 * @param schema the fields that a rank sees, which come first in each row
 * @param ranks the world size, unless it is to follow from the partitions and the slots
 * @param router names each row's rank, or is null to go by partition
 */
public record RankInput(
        SparkContext spark,
        Supplier<RDD<InternalRow>> rows,
        StructType schema,
        OptionalInt ranks,
        @Nullable Router router) {}
