package io.lockstep.spark.internal.stage;

import io.lockstep.spark.internal.compat.ScalaBridge;
import io.lockstep.spark.internal.compat.SparkBridge;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.Dependency;
import org.apache.spark.OneToOneDependency;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.Enumeration;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * The wrapper under the barrier: one partition for each rank, which reads a run of its parent's partitions in order.
 *
 * <p>It declares only its parent's nearest shuffles. Spark refuses a barrier stage in whose narrow lineage the
 * partition count changes, as it does in a union, a coalesce, and the joining done here.
 */
final class RankInputRdd extends RDD<InternalRow> {
    private static final long serialVersionUID = 1L;

    private final RDD<InternalRow> parent;
    private final int ranks;
    private final boolean repeatable;

    RankInputRdd(RDD<InternalRow> parent, int ranks, boolean repeatable) {
        super(parent, ScalaBridge.tag(InternalRow.class));
        this.parent = parent;
        this.ranks = ranks;
        this.repeatable = repeatable;
    }

    @Override
    public Partition[] getPartitions() {
        Partition[] parts = parent.partitions();
        Partition[] runs = new Partition[ranks];
        int from = 0;
        for (int rank = 0; rank < ranks; rank++) {
            int to = from + parts.length / ranks + (rank < parts.length % ranks ? 1 : 0);
            runs[rank] = new Run(rank, Arrays.copyOfRange(parts, from, to));
            from = to;
        }
        return runs;
    }

    @Override
    public Seq<Dependency<?>> getDependencies() {
        return ScalaBridge.toSeq(Lineage.of(parent).shuffles().stream()
                .map(shuffle -> new OneToOneDependency<>(new ShuffleHolderRdd(context(), shuffle, ranks)))
                .toList());
    }

    /** Returns the places that hold the most of the rank's partitions. */
    @Override
    public Seq<String> getPreferredLocations(Partition run) {
        Map<String, Integer> votes = new LinkedHashMap<>();
        for (Partition part : ((Run) run).parts) {
            SparkBridge.preferredLocations(parent, part.index()).forEach(place -> votes.merge(place, 1, Integer::sum));
        }
        int most = votes.values().stream().max(Integer::compare).orElse(0);
        votes.values().removeIf(count -> count < most);
        return ScalaBridge.toSeq(List.copyOf(votes.keySet()));
    }

    // Only for an indeterminate stage does Spark refuse a failed attempt's late output, and never mix two attempts.
    @Override
    public Enumeration.Value getOutputDeterministicLevel() {
        return repeatable ? parent.outputDeterministicLevel() : DeterministicLevel.INDETERMINATE();
    }

    // Even the first part is opened lazily, so that a failure to read it finds the group open and can release it.
    @Override
    public Iterator<InternalRow> compute(Partition run, TaskContext task) {
        Partition[] parts = ((Run) run).parts;
        return ScalaBridge.toScala(
                Iterators.concat(parts.length, i -> ScalaBridge.toJava(parent.iterator(parts[i], task))));
    }

    private static final class Run implements Partition {
        private static final long serialVersionUID = 1L;

        private final int rank;
        private final Partition[] parts;

        Run(int rank, Partition[] parts) {
            this.rank = rank;
            this.parts = parts;
        }

        @Override
        public int index() {
            return rank;
        }
    }
}
