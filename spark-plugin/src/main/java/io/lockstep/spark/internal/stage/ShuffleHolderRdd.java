package io.lockstep.spark.internal.stage;

import io.lockstep.spark.internal.compat.ScalaBridge;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.Dependency;
import org.apache.spark.Partition;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDDPartition;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * Makes a barrier stage wait for one shuffle, and has no rows. Spark refuses an RDD that depends on two barrier RDDs,
 * even through shuffles, so a union or a join of verbs' results needs a holder for each.
 */
final class ShuffleHolderRdd extends RDD<InternalRow> {
    private static final long serialVersionUID = 1L;

    private final ShuffleDependency<?, ?, ?> shuffle;
    private final int ranks;

    ShuffleHolderRdd(SparkContext spark, ShuffleDependency<?, ?, ?> shuffle, int ranks) {
        // As in DeferredRdd, this parent is never declared.
        super(spark.emptyRDD(ScalaBridge.tag(InternalRow.class)), ScalaBridge.tag(InternalRow.class));
        this.shuffle = shuffle;
        this.ranks = ranks;
    }

    @Override
    public Partition[] getPartitions() {
        return IntStream.range(0, ranks).mapToObj(ShuffledRDDPartition::new).toArray(Partition[]::new);
    }

    @Override
    public Seq<Dependency<?>> getDependencies() {
        return ScalaBridge.toSeq(List.of(shuffle));
    }

    @Override
    public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
        return ScalaBridge.toScala(Collections.emptyIterator());
    }
}
