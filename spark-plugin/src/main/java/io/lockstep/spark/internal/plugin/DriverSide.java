package io.lockstep.spark.internal.plugin;

import io.lockstep.spark.internal.cluster.ClusterChecks;
import io.lockstep.spark.internal.cluster.DeviceChecks;
import io.lockstep.spark.internal.rendezvous.RendezvousEndpoint;
import io.lockstep.spark.internal.settings.Settings;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;

/** Checks the configuration while the application starts, and has the rendezvous ready for its first job. */
public final class DriverSide implements DriverPlugin {
    private @Nullable SparkContext spark;

    @Override
    public Map<String, String> init(SparkContext spark, PluginContext plugin) {
        this.spark = spark;
        Settings.of(spark.conf());
        ClusterChecks.requireBarrierSupport(spark);
        return Map.of();
    }

    // Unlike init, this is called once the scheduler and the resource profiles exist.
    @Override
    public void registerMetrics(String appId, PluginContext plugin) {
        SparkContext started = Objects.requireNonNull(spark);
        DeviceChecks.warn(
                started, started.resourceProfileManager().defaultResourceProfile(), Settings.of(started.conf()));
        RendezvousEndpoint.install(started);
    }
}
