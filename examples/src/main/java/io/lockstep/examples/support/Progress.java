package io.lockstep.examples.support;

import java.util.Map;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Lets a running task print on the driver's standard error. A task's own output stays in its executor's log and
 * accumulators come late, but a Spark plugin has a direct line to the driver.
 */
public final class Progress implements SparkPlugin {
    private static volatile @Nullable PluginContext executor;

    /** Prints a line, or does nothing unless {@code spark.plugins} names this class. */
    public static void report(String line) {
        PluginContext context = executor;
        if (context == null) {
            return;
        }
        try {
            // Waits for the reply, or the job's result could be printed ahead of its last line.
            context.ask(line);
        } catch (Exception e) {
            LoggerFactory.getLogger(Progress.class).warn("Cannot report progress to the driver", e);
        }
    }

    @Override
    public DriverPlugin driverPlugin() {
        return new DriverPlugin() {
            @Override
            public Object receive(Object line) {
                Terminal.say(line.toString());
                return true;
            }
        };
    }

    @Override
    public ExecutorPlugin executorPlugin() {
        return new ExecutorPlugin() {
            @Override
            public void init(PluginContext context, Map<String, String> settings) {
                executor = context;
            }

            @Override
            public void shutdown() {
                executor = null;
            }
        };
    }
}
