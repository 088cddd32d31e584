package io.lockstep.spark.internal.stage;

import io.lockstep.internal.group.GroupBuilder;
import io.lockstep.spark.internal.cluster.ClusterChecks;
import io.lockstep.spark.internal.cluster.DeviceChecks;
import io.lockstep.spark.internal.cluster.Slots;
import io.lockstep.spark.internal.compat.ScalaBridge;
import io.lockstep.spark.internal.monitor.TraceFiles;
import io.lockstep.spark.internal.rendezvous.RendezvousEndpoint;
import io.lockstep.spark.internal.settings.Settings;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.sql.catalyst.InternalRow;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple2;

/**
 * Runs a {@link RankBody} as a barrier stage whose result behaves like any other RDD. From the inside out:
 * {@link RankInputRdd}, the barrier, {@link Shuffles#fence} and {@link DeferredRdd}.
 */
public final class BarrierStage {
    private static final Logger LOG = LoggerFactory.getLogger(BarrierStage.class);

    private BarrierStage() {}

    /** Returns the ranks' rows of {@code width} fields, with rank r in partition r. Nothing runs yet. */
    public static RDD<InternalRow> plan(RankInput input, Settings settings, RankBody body, int width) {
        input.ranks().ifPresent(body::checkWorldSize);
        return new DeferredRdd(input.spark(), () -> Shuffles.fence(build(input, settings, body), width));
    }

    /** As {@link #plan}, but leaves the stage open for Spark's own operators. {@link #finish} must follow them. */
    public static RDD<InternalRow> begin(RankInput input, Settings settings, RankBody body) {
        return new DeferredRdd(
                input.spark(),
                () -> build(input, settings, body).toJavaRDD().map(Tuple2::_2).rdd());
    }

    /** Ends a stage that {@link #begin} left open. Its input must have come from there with no shuffle. */
    public static RDD<InternalRow> finish(RankInput input, Settings settings, RankBody body, int width) {
        RankTask task = new RankTask(settings, body);
        return new DeferredRdd(
                input.spark(),
                () -> Shuffles.fence(
                        input.rows().get().mapPartitions(task, false, ScalaBridge.tag(Tuple2.class)), width));
    }

    private static RDD<Tuple2<Integer, InternalRow>> build(RankInput input, Settings settings, RankBody body) {
        SparkContext spark = input.spark();
        // These come before the input is planned, which under adaptive execution runs its shuffles.
        ClusterChecks.requireBarrierSupport(spark);
        ResourceProfile defaultProfile = spark.resourceProfileManager().defaultResourceProfile();
        input.ranks().ifPresent(new Slots(spark, defaultProfile, settings)::requirePossible);
        if (!body.leavesDeviceToWorker()) {
            DeviceChecks.requireLocalBackend(spark, settings);
        }
        int most = DeviceChecks.localLimit(spark, input.ranks(), settings).orElse(GroupBuilder.MOST_RANKS);
        TraceFiles.prepare(spark, settings);
        RendezvousEndpoint.install(spark);

        RDD<InternalRow> rows = input.rows().get();
        int partitions = rows.getNumPartitions();
        ResourceProfile profile = Lineage.of(rows).profile().orElse(defaultProfile);
        DeviceChecks.requireDevices(spark, profile, settings);
        Slots slots = new Slots(spark, profile, settings);
        int size = input.ranks().orElseGet(() -> slots.fit(Math.min(partitions, most)));
        body.checkWorldSize(size);
        slots.require(size);
        if (rows.isBarrier()) {
            slots.requireForInput(partitions);
        }
        LOG.info("Running {} ranks over {} input partitions", size, partitions);

        RDD<InternalRow> ranks = new RankInputRdd(divide(rows, input, size), size, body.isRepeatable());
        if (profile.id() != defaultProfile.id()) {
            ranks = ranks.withResources(profile);
        }
        RankTask task = new RankTask(settings, body);
        return ranks.barrier().mapPartitions(task, false, ScalaBridge.tag(Tuple2.class));
    }

    /** Shuffles the rows to their ranks, unless joining whole partitions will do. */
    private static RDD<InternalRow> divide(RDD<InternalRow> rows, RankInput input, int size) {
        int partitions = rows.getNumPartitions();
        Router router = input.router();
        if (router != null) {
            return Shuffles.route(new RoutedRdd(rows, input.schema(), router, false), input.schema(), size);
        }
        if (partitions > 0 && partitions < size) {
            Router spread = Router.roundRobin(partitions, size);
            return Shuffles.route(new RoutedRdd(rows, input.schema(), spread, true), input.schema(), size);
        }
        if (rows.isBarrier()) {
            // The user's own barrier stage must end first. Its partitions run side by side, and inside a rank they
            // would run only if and when that rank reads its rows, with their collectives mixed among the rank's.
            Router stay = (row, partition, position) -> partition;
            return Shuffles.fence(
                    new RoutedRdd(rows, input.schema(), stay, false),
                    input.schema().length());
        }
        return rows;
    }
}
