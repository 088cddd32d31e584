package io.lockstep.examples.support;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import org.apache.spark.SparkConf;

/** Executor JVMs on this machine: one for each rank, as far as half of its memory goes. */
record LocalCluster(int executors, int ranksEach, long heapMib) {
    // Spark refuses a heap below 450 MiB.
    private static final long LEAST_HEAP_MIB = 512;
    private static final long OFF_HEAP_MIB = 256;

    static LocalCluster onThisMachine(int ranks) {
        return of(
                ranks,
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize() >> 20);
    }

    static LocalCluster of(int ranks, long memoryMib) {
        long budget = memoryMib / 2;
        int most = (int) Math.max(1, budget / (LEAST_HEAP_MIB + OFF_HEAP_MIB));
        int ranksEach = (ranks + most - 1) / most;
        int executors = (ranks + ranksEach - 1) / ranksEach;
        return new LocalCluster(executors, ranksEach, Math.max(LEAST_HEAP_MIB, budget / executors - OFF_HEAP_MIB));
    }

    void configure(SparkConf conf) {
        String temporary = System.getProperty("java.io.tmpdir");
        conf.setMaster("local-cluster[" + executors + "," + ranksEach + "," + heapMib + "]")
                .setIfMissing("spark.executor.memory", heapMib + "m")
                .setIfMissing(
                        "spark.executor.extraJavaOptions",
                        "-XX:+UseSerialGC -XX:-UsePerfData -Xms128m \"-Djava.io.tmpdir=" + temporary + "\"")
                // Many JVMs take long to start on few cores.
                .setIfMissing("spark.lockstep.slot-wait", (60 + 15 * executors) + "s");
    }

    @Override
    public String toString() {
        return executors
                + (executors == 1 ? " local executor" : " local executors")
                + (ranksEach == 1 ? "" : " with " + ranksEach + " slots each, to fit in memory");
    }
}
