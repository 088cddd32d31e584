package io.lockstep.spark.internal.plugin;

import io.lockstep.spark.internal.cluster.ClusterChecks;
import io.lockstep.spark.internal.cluster.DeviceChecks;
import io.lockstep.spark.internal.monitor.Monitor;
import io.lockstep.spark.internal.monitor.TraceFiles;
import io.lockstep.spark.internal.rendezvous.RendezvousEndpoint;
import io.lockstep.spark.internal.settings.Settings;
import io.lockstep.spark.internal.ui.CollectivesTab;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;

/** Checks the configuration while the application starts, and sets up the rendezvous, the metrics and the tab. */
public final class DriverSide implements DriverPlugin {
    private @Nullable SparkContext spark;

    @Override
    public Map<String, String> init(SparkContext spark, PluginContext plugin) {
        this.spark = spark;
        TraceFiles.prepare(spark, Settings.of(spark.conf()));
        ClusterChecks.requireBarrierSupport(spark);
        return Map.of();
    }

    // Unlike init, this is called once the scheduler and the resource profiles exist.
    @Override
    public void registerMetrics(String appId, PluginContext plugin) {
        SparkContext started = Objects.requireNonNull(spark);
        Settings settings = Settings.of(started.conf());
        DeviceChecks.warn(started, started.resourceProfileManager().defaultResourceProfile(), settings);
        Monitor monitor = Monitor.of(started, settings.get(Settings.RETAINED_GROUPS));
        RendezvousEndpoint.install(started, () -> monitor);
        monitor.registerMetrics(plugin.metricRegistry());
        CollectivesTab.attach(started, monitor);
    }
}
