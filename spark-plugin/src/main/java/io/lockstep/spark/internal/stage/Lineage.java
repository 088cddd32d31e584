package io.lockstep.spark.internal.stage;

import io.lockstep.spark.internal.compat.ScalaBridge;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.DAGScheduler;

/** What the scheduler would find in the stage that ends in an RDD: the shuffles that feed it, and its resources. */
record Lineage(List<ShuffleDependency<?, ?, ?>> shuffles, Optional<ResourceProfile> profile) {
    static Lineage of(RDD<?> rdd) {
        DAGScheduler scheduler = rdd.context().dagScheduler();
        var found = scheduler.getShuffleDependenciesAndResourceProfiles(rdd);
        List<ShuffleDependency<?, ?, ?>> shuffles = ScalaBridge.toList(found._1());
        shuffles.sort(Comparator.comparingInt(ShuffleDependency::shuffleId));
        return new Lineage(
                shuffles,
                found._2().isEmpty()
                        ? Optional.empty()
                        : Optional.of(scheduler.mergeResourceProfilesForStage(found._2())));
    }
}
