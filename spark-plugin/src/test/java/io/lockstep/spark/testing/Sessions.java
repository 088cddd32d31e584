package io.lockstep.spark.testing;

import static org.awaitility.Awaitility.await;

import java.io.File;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSession;

/** Keeps one Spark session running, and replaces it only when a test needs another configuration. */
public final class Sessions {
    /** The {@code @Order} of classes that start contexts of their own. Those that share {@link #local} come first. */
    public static final int OWN_CONTEXT = Integer.MAX_VALUE;

    /** The {@code @Order} of the first class that shares {@link #cluster}. */
    public static final int CLUSTER = OWN_CONTEXT - 10;

    /** Options for the JVMs that tests start. The tests' own JVM still verifies the jar's classes against Spark's. */
    public static final String QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:MetaspaceSize=256m"
            + " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote";

    private static SparkSession running;
    private static String runningKey;

    private Sessions() {}

    /** Returns a session with settings of its own on {@code local[4]}, without the plugin. */
    public static SparkSession local() {
        return on("local[4]", Map.of());
    }

    /** Returns a session on two executor processes of two slots each, without the plugin. Its tasks get no devices. */
    public static SparkSession cluster() {
        return withExecutors(
                "local-cluster[2,2,1024]",
                Map.of(
                        "spark.worker.resourcesFile", "src/test/resources/worker-resources.json",
                        "spark.executor.resource.gpu.amount", "1",
                        "spark.executor.resource.xpu.amount", "1",
                        "spark.executor.resource.npu.amount", "1"));
    }

    public static SparkSession withExecutors(String master, Map<String, String> conf) {
        Map<String, String> all = new TreeMap<>(conf);
        all.put("spark.executor.extraClassPath", classPathWithoutSpark());
        all.put("spark.executor.extraJavaOptions", QUICK_START);
        return on(master, all);
    }

    public static void awaitExecutors(SparkSession spark, int count) {
        // The driver is listed too.
        await().atMost(Duration.ofMinutes(1))
                .pollDelay(Duration.ZERO)
                .until(() -> spark.sparkContext().getExecutorMemoryStatus().size() == count + 1);
    }

    public static SparkSession on(String master, Map<String, String> conf) {
        String key = master + conf;
        if (!key.equals(runningKey)) {
            stop();
            SparkSession.Builder builder = SparkSession.builder()
                    .master(master)
                    .config("spark.ui.enabled", "false")
                    .config("spark.sql.shuffle.partitions", "3")
                    .config("spark.sql.warehouse.dir", "target/warehouse")
                    .config("spark.sql.artifact.isolation.enabled", "false")
                    .config("spark.stage.maxConsecutiveAttempts", master.startsWith("local[") ? "2" : "4");
            conf.forEach(builder::config);
            running = builder.getOrCreate();
            runningKey = key;
        }
        return running.newSession();
    }

    public static void stop() {
        if (running != null) {
            running.stop();
        }
        running = null;
        runningKey = null;
    }

    private static String classPathWithoutSpark() {
        return Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.startsWith(System.getenv("SPARK_HOME")))
                .collect(Collectors.joining(File.pathSeparator));
    }
}
