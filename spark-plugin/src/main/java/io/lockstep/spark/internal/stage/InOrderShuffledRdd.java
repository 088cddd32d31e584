package io.lockstep.spark.internal.stage;

import io.lockstep.spark.internal.compat.ScalaBridge;
import io.lockstep.spark.internal.compat.SparkBridge;
import org.apache.spark.Partition;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * A shuffle that reads its sources one after another. Spark takes blocks as they arrive, which would change a rank's
 * row order, and with it the bits of a floating-point sum, from run to run.
 */
final class InOrderShuffledRdd extends ShuffledRDD<Integer, InternalRow, InternalRow> {
    private static final long serialVersionUID = 1L;

    private final int sources;

    InOrderShuffledRdd(RDD<Tuple2<Integer, InternalRow>> rows, Partitioner partitioner) {
        super(
                rows,
                partitioner,
                ScalaBridge.tag(Integer.class),
                ScalaBridge.tag(InternalRow.class),
                ScalaBridge.tag(InternalRow.class));
        this.sources = rows.getNumPartitions();
    }

    @Override
    public Iterator<Tuple2<Integer, InternalRow>> compute(Partition partition, TaskContext task) {
        ShuffleHandle shuffle =
                ((ShuffleDependency<?, ?, ?>) SparkBridge.dependencies(this).get(0)).shuffleHandle();
        ShuffleReadMetricsReporter metrics = task.taskMetrics().createTempShuffleReadMetrics();
        int rank = partition.index();
        return ScalaBridge.toScala(Iterators.concat(sources, source -> {
            ShuffleReader<Integer, InternalRow> reader = SparkEnv.get()
                    .shuffleManager()
                    .getReader(shuffle, source, source + 1, rank, rank + 1, task, metrics);
            return Iterators.map(ScalaBridge.toJava(reader.read()), entry -> new Tuple2<>(rank, entry._2()));
        }));
    }
}
