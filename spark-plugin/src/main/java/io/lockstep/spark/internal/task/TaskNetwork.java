package io.lockstep.spark.internal.task;

import io.lockstep.ProcessGroup;
import io.lockstep.spark.internal.compat.SparkBridge;
import io.lockstep.spark.internal.settings.Settings;
import org.apache.spark.SparkEnv;

/** Makes a rank listen where Spark does, since executors are known to reach each other there. */
final class TaskNetwork {
    private TaskNetwork() {}

    static void configure(ProcessGroup.Builder builder, Settings settings) {
        builder.option("transport", settings.get(Settings.TRANSPORT));
        if (!settings.get(Settings.PORTS).isEmpty()) {
            builder.option("ports", settings.get(Settings.PORTS));
        }
        if (settings.get(Settings.INTERFACE).isEmpty()) {
            SparkEnv env = SparkEnv.get();
            builder.option("address", withoutBrackets(SparkBridge.bindAddress(env)));
            builder.option(
                    "advertised-address",
                    withoutBrackets(env.blockManager().blockManagerId().host()));
        } else {
            builder.option("interface", settings.get(Settings.INTERFACE));
        }
    }

    // Spark writes IPv6 addresses as in a URL.
    private static String withoutBrackets(String host) {
        return host.startsWith("[") ? host.substring(1, host.length() - 1) : host;
    }
}
