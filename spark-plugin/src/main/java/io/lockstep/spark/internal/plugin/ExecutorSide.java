package io.lockstep.spark.internal.plugin;

import io.lockstep.ProcessGroup;
import io.lockstep.spark.internal.device.LibraryPath;
import io.lockstep.spark.internal.monitor.Counters;
import io.lockstep.spark.internal.settings.Settings;
import java.util.Map;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds the metrics, and loads the engine so that the first job does not wait for it and a fault shows early. */
public final class ExecutorSide implements ExecutorPlugin {
    private static final Logger LOG = LoggerFactory.getLogger(ExecutorSide.class);

    @Override
    public void init(PluginContext plugin, Map<String, String> fromDriver) {
        // In local mode the driver's counters have these names, and the same values.
        if (!plugin.executorID().equals("driver")) {
            Counters.OF_THIS_EXECUTOR.register(plugin.metricRegistry());
        }
        try {
            LibraryPath.apply(Settings.of(plugin.conf()).get(Settings.LIBRARY_PATH));
            ProcessGroup.spawn(1, ProcessGroup::backend);
        } catch (RuntimeException | LinkageError e) {
            // Throwing would have Spark restart the executor for ever. A job reports the same cause to the driver.
            LOG.error("Lockstep cannot run on executor {}", plugin.executorID(), e);
        }
    }
}
