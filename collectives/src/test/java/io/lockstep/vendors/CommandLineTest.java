package io.lockstep.vendors;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.internal.cli.Main;
import io.lockstep.internal.device.vendor.abi.NcclApi;
import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Command;
import io.lockstep.testing.Command.Outcome;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Fault;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * {@code doctor} and {@code selftest}, each in a JVM of its own. That is also the way to other releases of a library.
 */
class CommandLineTest {
    @TempDir
    Path folder;

    @Test
    void doctorListsLibrariesVersionsAndTheDevicesThatAreVisible() throws Exception {
        String output = lockstep("cuda.devices=4;rocm.devices=1;xpu.devices=1;npu.devices=2", "doctor")
                .with("CUDA_VISIBLE_DEVICES", "3")
                .with("HIP_VISIBLE_DEVICES", "0")
                .succeed();
        assertThat(output)
                .containsSubsequence(
                        "cpu: available",
                        "nccl: available",
                        "NCCL 2.27.3 (" + Doubles.folder().resolve("libnccl.so.2") + ")",
                        "CUDA driver 12.8",
                        "cuda:0",
                        Doubles.uuid(Doubles.Vendor.CUDA, 3),
                        "rccl: available",
                        "RCCL 2.22.3",
                        "HIP 6.4",
                        Doubles.uuid(Doubles.Vendor.ROCM, 0),
                        "xccl: available",
                        "oneCCL 2022.0.0",
                        "hccl: available",
                        "npu:1  Ascend910B3")
                .doesNotContain("cuda:1");
    }

    @Test
    void doctorSaysWhatIsTooOldOrHidden() throws Exception {
        String output = lockstep("nccl.version=2708;rccl.version=21505;oneccl.version=20211600;sycl.abi=0", "doctor")
                .with("ASCEND_RT_VISIBLE_DEVICES", "9")
                .succeed();
        assertThat(output)
                .containsSubsequence(
                        "nccl: unavailable",
                        "NCCL 2.7.8",
                        "is too old; install NCCL 2.19 or later",
                        "cuda:7",
                        "rccl: unavailable",
                        "RCCL 2.15.5",
                        "ROCm 6.2",
                        "xccl: unavailable",
                        "oneCCL 2021.16.0",
                        "is too old",
                        "is from another release",
                        "hccl: unavailable",
                        "none with ASCEND_RT_VISIBLE_DEVICES='9'");
    }

    @ParameterizedTest
    @CsvSource({
        "nccl, 2, cuda.devices=1, share devices",
        "rccl, 1, rocm.devices=1, RCCL 2.22.3",
        "xccl, 2, oneccl.version=20211700, oneCCL 2021.17.0",
        "hccl, 2, npu.devices=2, HCCL without group calls"
    })
    void selftestPassesAndPrintsBandwidth(String backend, int ranks, String setting, String remark) throws Exception {
        Path log = folder.resolve("log");
        String output = selftest(
                        setting + ";log=" + log,
                        "--backend=" + backend,
                        "--ranks=" + ranks,
                        "--mebibytes=1",
                        "--library-path=" + Doubles.oldCannFolder() + ":" + Doubles.folder())
                .succeed();
        assertThat(output)
                .containsSubsequence(remark, "ok  allReduce", "ok  subgroups", "bus GB/s", "PASSED: " + backend)
                .containsPattern("allGather +1048576 +\\d+\\.\\d\\d");
        assertThat(Files.readString(log)).contains("AllReduce").doesNotContain("violation");
    }

    /** The library says that the call is under way, and does nothing. */
    @Test
    void selftestFailsWithTheWrongValue() throws Exception {
        Outcome outcome = selftest(
                        Fault.fail("ncclAllReduce", NcclApi.ncclInProgress)
                                .always()
                                .text(),
                        "--backend=nccl",
                        "--ranks=2")
                .run();
        assertThat(outcome.status()).isOne();
        assertThat(outcome.output())
                .containsPattern("error: rank \\d: allReduce with SUM of BOOL gave \\d.0 at index \\d, and should give")
                .doesNotContain("PASSED");
    }

    @Test
    void selftestEndsEvenIfADeviceIsStuck() throws Exception {
        Outcome outcome = selftest(Fault.hangCollective().text(), "--backend=hccl", "--ranks=1", "--timeout=3")
                .run();
        assertThat(outcome.status()).isOne();
        assertThat(outcome.output()).contains("error: rank 0", "timed out");
    }

    @ParameterizedTest
    @CsvSource({
        "cuda.devices=0, --backend=nccl, sees no device",
        "npu.devices=1, --backend=hccl --ranks=2, needs a device for each rank",
        "npu.devices=1, --backend=gloo, no back end named 'gloo'",
        "npu.devices=1, --backend=cpu --ranks=0, Invalid --ranks 0"
    })
    void selftestSaysWhyItCannotRun(String setting, String arguments, String reason) throws Exception {
        Outcome outcome =
                lockstep(setting, ("selftest " + arguments).split(" ", -1)).run();
        assertThat(outcome.status()).isOne();
        assertThat(outcome.output()).startsWith("error: ").contains(reason).hasLineCount(1);
    }

    /** For one that gets as far as starting its ranks, which inherit the variable. */
    private static Command selftest(String settings, String... flags) {
        return lockstep(
                        settings,
                        Stream.concat(Stream.of("selftest"), Stream.of(flags)).toArray(String[]::new))
                .with("JAVA_TOOL_OPTIONS", String.join(" ", ChildJvm.QUICK_START));
    }

    private static Command lockstep(String settings, String... arguments) {
        return ChildJvm.of(List.of(Doubles.folder()), Main.class, arguments).with(Doubles.VARIABLE, settings);
    }
}
