package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.testing.Command;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RealPtxTest {
    private static final String PTX = "src/main/resources/io/lockstep/internal/device/vendor/kernels.ptx";

    /** These are the oldest and the newest that this ptxas has, and one between. */
    @ParameterizedTest
    @ValueSource(strings = {"sm_75", "sm_90", "sm_121"})
    void theKernelsAssembleWithNoWarning(String architecture, @TempDir Path folder) throws Exception {
        String ptxas = Installed.PTXAS.file("bin/ptxas").toString();
        String output = new Command(
                        List.of(ptxas, "-Werror", "-v", "-arch", architecture, PTX, "-o", folder + "/kernels.cubin"))
                .succeed();

        assertThat(output).contains("widen_bool", "narrow_bool", "widen_int16", "narrow_int16", "divide_int16");
    }
}
