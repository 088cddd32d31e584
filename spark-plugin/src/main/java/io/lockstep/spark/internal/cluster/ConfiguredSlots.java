package io.lockstep.spark.internal.cluster;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.TaskResourceRequest;

/**
 * The task slots that an application has once all its executors are there.
 *
 * @param source the setting that limits them
 */
record ConfiguredSlots(int count, String source) {
    private static final Pattern LOCAL_CLUSTER = Pattern.compile("local-cluster\\[\\s*(\\d+)\\s*,\\s*(\\d+)\\s*,.*");
    private static final String INSTANCES = "spark.executor.instances";
    private static final String EXECUTOR_CORES = "spark.executor.cores";
    private static final String MAX_CORES = "spark.cores.max";

    /** Returns nothing where the configuration leaves the number of executors open. */
    static Optional<ConfiguredSlots> of(SparkContext spark, ResourceProfile profile) {
        SparkConf conf = spark.conf();
        String master = spark.master();
        if (spark.isLocal()) {
            return Optional.of(new ConfiguredSlots(spark.maxNumConcurrentTasks(profile), "the master " + master));
        }
        Matcher localCluster = LOCAL_CLUSTER.matcher(master);
        if (localCluster.matches()) {
            int workers = Integer.parseInt(localCluster.group(1));
            int cores = Integer.parseInt(localCluster.group(2));
            if (workers * cores <= conf.getInt(MAX_CORES, Integer.MAX_VALUE)) {
                return Optional.of(
                        new ConfiguredSlots(workers * slotsIn(cores, conf, profile), "the master " + master));
            }
        }
        // A standalone master counts cores, and ignores the number of instances.
        boolean standalone = master.startsWith("spark://") || localCluster.matches();
        String key = standalone ? MAX_CORES : INSTANCES;
        if (!conf.contains(key)) {
            return Optional.empty();
        }
        int limit = conf.getInt(key, 0);
        int slots = standalone ? slotsIn(limit, conf, profile) : limit * profile.maxTasksPerExecutor(conf);
        return Optional.of(new ConfiguredSlots(slots, key + "=" + limit));
    }

    private static int slotsIn(int cores, SparkConf conf, ResourceProfile profile) {
        if (conf.contains(EXECUTOR_CORES)) {
            return cores / conf.getInt(EXECUTOR_CORES, 1) * profile.maxTasksPerExecutor(conf);
        }
        // Executors take whatever cores there are. Other resources may leave fewer slots than this, but never more.
        TaskResourceRequest cpus = profile.taskResourcesJMap().get("cpus");
        return (int) (cores / (cpus == null ? conf.getDouble("spark.task.cpus", 1) : cpus.amount()));
    }

    /** Returns whether the application can reach {@link #count}, as opposed to just never passing it. */
    static boolean isExact(SparkContext spark, ResourceProfile profile) {
        return spark.conf().contains(EXECUTOR_CORES)
                || profile.getCustomTaskResources().isEmpty();
    }
}
