package io.lockstep.spark.submit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lockstep.spark.testing.Sessions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Maven has no spark-shell, so this needs a Spark distribution of the line under test. */
class SparkShellIT {
    private static final String TYPED = """
            import io.lockstep.ProcessGroup; import io.lockstep.spark.Lockstep; \
            case class Model(rank: Int, weights: List[Double], names: Map[String, Int], note: Option[String]); \
            class Plain(val rank: Int) { override def toString = "Plain " + rank }
            println("got " + Lockstep.run(spark, 2, (group: ProcessGroup) => { \
              val own = Model(group.rank, List.fill(20000)(0.5), Map("a" -> 1), None); \
              val all = group.objects.allGather(own); \
              val noted = all.get(0).note match { case None => "none"; case _ => "some" }; \
              List(all.get(group.rank) == own, all.get(1).rank, all.get(0).weights.sum, noted, \
                group.objects.broadcast[Plain](new Plain(group.rank + 7), 1)).mkString(" ") }))
            :quit
            """;

    @Test
    void classesDefinedInTheShellTravelBetweenExecutors(@TempDir Path folder) throws Exception {
        String variable =
                "LOCKSTEP_SPARK" + System.getProperty("expected.spark.version").charAt(0) + "_DISTRIBUTION";
        String home = System.getenv(variable);
        assumeTrue(home != null, "set " + variable + " to a folder with bin/spark-shell");

        Path output = folder.resolve("output");
        ProcessBuilder shell = new ProcessBuilder(
                        Path.of(home, "bin", "spark-shell").toString(),
                        "--master",
                        "local-cluster[2,1,1024]",
                        "--jars",
                        Path.of("target/lockstep.jar").toAbsolutePath().toString(),
                        "--driver-java-options",
                        Sessions.QUICK_START + " -Duser.home=" + folder,
                        "--conf",
                        "spark.executor.extraJavaOptions=" + Sessions.QUICK_START,
                        "--conf",
                        "spark.ui.enabled=false")
                .directory(folder.toFile())
                .redirectInput(Files.writeString(folder.resolve("typed"), TYPED).toFile())
                .redirectOutput(output.toFile())
                .redirectErrorStream(true);
        shell.environment().put("SPARK_HOME", home);
        Process process = shell.start();
        try {
            process.waitFor(3, TimeUnit.MINUTES);
            assertThat(output).content().contains("got [true 1 10000.0 none Plain 8, true 1 10000.0 none Plain 8]");
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
    }
}
