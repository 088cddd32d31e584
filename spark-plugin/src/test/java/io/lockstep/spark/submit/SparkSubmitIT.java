package io.lockstep.spark.submit;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.spark.LockstepPlugin;
import io.lockstep.spark.testing.Sessions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The way users deploy: the jar comes by {@code --jars}, so Spark's own class loader cannot see it. */
@Order(Sessions.OWN_CONTEXT)
class SparkSubmitIT {
    private static final String DEPLOY = "org.apache.spark.deploy.";

    @TempDir
    Path folder;

    @Test
    void runsOnAStandaloneMasterWithTwoWorkers() throws Exception {
        Sessions.stop();
        try (SparkProcesses spark = new SparkProcesses(folder)) {
            spark.start("master", DEPLOY + "master.Master", "-h", "127.0.0.1", "-p", "0", "--webui-port", "0");
            String master = spark.awaitLog("master", "Starting Spark master at (spark://127.0.0.1:\\d+)\\s");
            for (String name : List.of("worker1", "worker2")) {
                spark.start(name, DEPLOY + "worker.Worker", "-c", "1", "-d", name, "--webui-port", "0", master);
            }

            Process driver = spark.start(
                    "driver",
                    DEPLOY + "SparkSubmit",
                    "--master=" + master,
                    "--jars=" + Path.of("target/lockstep.jar").toAbsolutePath(),
                    "--conf=spark.plugins=" + LockstepPlugin.class.getName(),
                    "--conf=spark.ui.enabled=false",
                    "--conf=spark.serializer=org.apache.spark.serializer.KryoSerializer",
                    "--conf=spark.executor.extraJavaOptions=" + Sessions.QUICK_START,
                    "--class=" + SubmittedJob.class.getName(),
                    applicationJar().toString());

            assertThat(driver.waitFor()).as(spark.log("driver")).isZero();
            assertThat(spark.output("driver").lines())
                    .containsExactlyInAnyOrder(
                            "executor 0: 3.0 by [shm]",
                            "executor 1: 3.0 by [shm]",
                            "executor 0: 3.0 by [tcp]",
                            "executor 1: 3.0 by [tcp]",
                            "first [50]",
                            "own [job, [job]]",
                            "sums [[0,4950], [1,4950]]");
        }
    }

    private Path applicationJar() throws IOException {
        Path jar = folder.resolve("application.jar");
        String entry = SubmittedJob.class.getName().replace('.', '/') + ".class";
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar));
                InputStream bytes = SubmittedJob.class.getClassLoader().getResourceAsStream(entry)) {
            out.putNextEntry(new JarEntry(entry));
            bytes.transferTo(out);
        }
        return jar;
    }
}
