package io.lockstep.spark.internal.task;

import io.lockstep.spark.internal.settings.Settings;
import org.apache.spark.SparkConf;

/** A rank's budget for tensors. YARN and Kubernetes kill an executor that passes its overhead, with no word of why. */
final class TaskMemory {
    private static final long MIB = 1 << 20;
    private static final long NO_LIMIT = 0;

    private TaskMemory() {}

    static long limit(SparkConf conf, Settings settings) {
        return settings.get(Settings.MEMORY_LIMIT).orElseGet(() -> {
            String master = conf.get("spark.master", "");
            int slots =
                    Math.max(1, (int) (conf.getInt("spark.executor.cores", 1) / conf.getDouble("spark.task.cpus", 1)));
            return master.startsWith("yarn") || master.startsWith("k8s:") ? overhead(conf) / slots : NO_LIMIT;
        });
    }

    /** By Spark's own rule, in which a bare number is MiB. */
    private static long overhead(SparkConf conf) {
        if (conf.contains("spark.executor.memoryOverhead")) {
            return conf.getSizeAsMb("spark.executor.memoryOverhead") * MIB;
        }
        double factor = conf.getDouble(
                "spark.executor.memoryOverheadFactor", conf.getDouble("spark.kubernetes.memoryOverheadFactor", 0.1));
        long share = (long) (factor * conf.getSizeAsMb("spark.executor.memory", "1g"));
        return Math.max(share, conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m")) * MIB;
    }
}
