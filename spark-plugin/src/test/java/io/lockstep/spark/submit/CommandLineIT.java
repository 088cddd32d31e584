package io.lockstep.spark.submit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.spark.testing.Devices;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class CommandLineIT {
    @Test
    void theJarRunsWithNoSpark() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process doctor = new ProcessBuilder(
                        java, "-jar", "target/lockstep.jar", "doctor", "--library-path", Devices.folder())
                .redirectErrorStream(true)
                .start();

        assertThat(doctor.inputReader(UTF_8).lines())
                .containsSubsequence(
                        "cpu: available", "nccl: available", "rccl: available", "xccl: available", "hccl: available");
        assertThat(doctor.waitFor()).isZero();
    }
}
