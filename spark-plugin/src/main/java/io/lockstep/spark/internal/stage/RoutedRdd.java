package io.lockstep.spark.internal.stage;

import io.lockstep.spark.internal.compat.ScalaBridge;
import java.util.function.Function;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.StructType;
import scala.Enumeration;
import scala.Tuple2;
import scala.collection.Iterator;

/** Keys each row by its rank, and cuts it down to the schema's fields, ready for a shuffle. */
final class RoutedRdd extends RDD<Tuple2<Integer, InternalRow>> {
    private static final long serialVersionUID = 1L;

    private final RDD<InternalRow> parent;
    private final StructType schema;
    private final Router router;
    private final boolean orderSensitive;

    RoutedRdd(RDD<InternalRow> parent, StructType schema, Router router, boolean orderSensitive) {
        super(parent, ScalaBridge.tag(Tuple2.class));
        this.parent = parent;
        this.schema = schema;
        this.router = router;
        this.orderSensitive = orderSensitive;
    }

    @Override
    public Partition[] getPartitions() {
        return parent.partitions();
    }

    // Routing by position sends rows elsewhere if they come in another order, so Spark must not mix two attempts.
    @Override
    public Enumeration.Value getOutputDeterministicLevel() {
        Enumeration.Value level = parent.outputDeterministicLevel();
        return orderSensitive && level.equals(DeterministicLevel.UNORDERED())
                ? DeterministicLevel.INDETERMINATE()
                : level;
    }

    @Override
    public Iterator<Tuple2<Integer, InternalRow>> compute(Partition partition, TaskContext task) {
        UnsafeProjection fields = UnsafeProjection.create(schema);
        var keyed = new Function<InternalRow, Tuple2<Integer, InternalRow>>() {
            private long position;

            @Override
            public Tuple2<Integer, InternalRow> apply(InternalRow row) {
                return Shuffles.entry(router.rankOf(row, partition.index(), position++), fields.apply(row));
            }
        };
        return ScalaBridge.toScala(Iterators.map(ScalaBridge.toJava(parent.iterator(partition, task)), keyed));
    }
}
