package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.lockstep.testing.Command;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ShimBuildTest {
    static final String BUILD = "../native/sycl/build";

    @Test
    void saysWhereItLookedForOneApi(@TempDir Path empty) throws Exception {
        assumeFalse(Files.exists(Path.of("/opt/intel/oneapi")), "This machine has oneAPI");

        Command.Outcome outcome = new Command(
                        List.of(BUILD, empty.resolve("out").toString()))
                .with("CMPLR_ROOT", empty)
                .with("PATH", "/usr/bin:/bin")
                .without("ONEAPI_ROOT", "CONDA_PREFIX")
                .run();

        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.output()).contains("sycl.hpp", empty.toString(), "/opt/intel/oneapi", "set CMPLR_ROOT");
        assertThat(empty).isEmptyDirectory();
    }
}
