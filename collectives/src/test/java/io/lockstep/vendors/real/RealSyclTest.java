package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.Backends;
import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Command;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Builds the shim as users do, and runs it on the real SYCL runtime, whose only device here is the CPU. */
class RealSyclTest {
    @TempDir
    private Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"icpx", "g++"})
    void movesMemoryAndOrdersWork(String compiler) throws Exception {
        Path sycl = Installed.SYCL.file("");
        String built = build(folder.toString())
                .with("CMPLR_ROOT", sycl)
                .with("CXX", compiler.equals("icpx") ? "" : compiler)
                .with("CXXFLAGS", "-DLOCKSTEP_SYCL_ANY_PLATFORM -Wall -Wextra -Werror")
                .succeed();
        assertThat(built).contains(compiler + " against");
        String other = folder.resolve("libother.so").toString();
        new Command(List.of(
                        "g++",
                        "-std=c++17",
                        "-shared",
                        "-fPIC",
                        "-isystem" + sycl.resolve("include"),
                        "../native/sycl/test/other_library.cc",
                        "-L" + sycl.resolve("lib"),
                        "-Wl,-rpath," + sycl.resolve("lib"),
                        "-lsycl",
                        "-o" + other))
                .succeed();

        onTheCpu(ChildJvm.of(List.of(folder), SyclExercise.class, folder.toString(), compiler))
                .succeed();
    }

    @Test
    void theDefaultBuildIsFoundAndTakesOnlyLevelZeroDevices() throws Exception {
        build().with("HOME", folder)
                .with("CONDA_PREFIX", Installed.SYCL.file(""))
                .succeed();

        onTheCpu(ChildJvm.of(List.of(), NoDevice.class, folder + "/.lockstep/lib/liblockstep_sycl.so"))
                .with("HOME", folder)
                .succeed();
    }

    private static Command build(String... arguments) {
        return new Command(Stream.concat(Stream.of(ShimBuildTest.BUILD), Stream.of(arguments))
                        .toList())
                .without("CMPLR_ROOT", "ONEAPI_ROOT", "CXX", "CXXFLAGS");
    }

    /** The CPU's driver needs a newer libstdc++ than the one that the JVM would load. */
    private static Command onTheCpu(Command jvm) {
        return jvm.with("OCL_ICD_VENDORS", Installed.SYCL.file("etc/OpenCL/vendors"))
                .with("ONEAPI_DEVICE_SELECTOR", "opencl:cpu")
                .with("LD_PRELOAD", Installed.SYCL.file("lib/libstdc++.so.6"));
    }

    static final class NoDevice {
        private NoDevice() {}

        public static void main(String[] arguments) {
            assertThat(Backends.whyUnavailable("xccl"))
                    .hasValueSatisfying(why -> assertThat(why).contains(arguments[0], "sees no device"));
        }
    }
}
