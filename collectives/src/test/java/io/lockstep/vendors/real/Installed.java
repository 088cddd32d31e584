package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A vendor's real package, in the folder that {@code LOCKSTEP_REAL_<name>} gives. {@code .ci/vendors} sets them all.
 */
enum Installed {
    NCCL,
    CUDA,
    PTXAS,
    HIP,
    SYCL;

    /** Skips the test if the variable is unset, and fails it if the package lacks the file. */
    Path file(String name) {
        String variable = "LOCKSTEP_REAL_" + name();
        String folder = System.getenv(variable);
        assumeTrue(folder != null, variable + " is not set: run .ci/vendors");
        Path file = Path.of(folder, name);
        assertThat(file).exists();
        return file;
    }

    /** The stub lacks the name that a driver has, so this copies it to {@code folder}, which it returns. */
    static Path stubDriverIn(Path folder) throws IOException {
        Files.copy(CUDA.file("lib/stubs/libcuda.so"), folder.resolve("libcuda.so.1"));
        return folder;
    }
}
