package io.lockstep.spark.internal.stage;

import io.lockstep.spark.internal.compat.ScalaBridge;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/** Shuffles of rows that are keyed by their partition: a small integer is its own hash. */
final class Shuffles {
    private Shuffles() {}

    static Tuple2<Integer, InternalRow> entry(int rank, UnsafeRow row) {
        // Spark's own shuffle writes each row at once. Another may hold on to it.
        boolean writtenAtOnce = SparkEnv.get().shuffleManager() instanceof SortShuffleManager;
        return new Tuple2<>(rank, writtenAtOnce ? row : row.copy());
    }

    /**
     * The wrapper over the barrier: a shuffle that leaves each row in its partition. It ends the barrier stage, so that
     * Spark retries it, runs it only once, and lets later operations take any of its partitions alone.
     */
    static RDD<InternalRow> fence(RDD<Tuple2<Integer, InternalRow>> rows, int width) {
        return values(
                new ShuffledRDD<>(
                        rows,
                        new HashPartitioner(rows.getNumPartitions()),
                        ScalaBridge.tag(Integer.class),
                        ScalaBridge.tag(InternalRow.class),
                        ScalaBridge.tag(InternalRow.class)),
                width);
    }

    /** Moves each row to its rank, where the rows keep the order that they had. */
    static RDD<InternalRow> route(RDD<Tuple2<Integer, InternalRow>> rows, StructType schema, int ranks) {
        return values(new InOrderShuffledRdd(rows, new HashPartitioner(ranks)), schema.length());
    }

    private static RDD<InternalRow> values(ShuffledRDD<Integer, InternalRow, InternalRow> shuffled, int width) {
        return shuffled.setSerializer(new UnsafeRowSerializer(width, null))
                .toJavaRDD()
                .map(Tuple2::_2)
                .rdd();
    }
}
