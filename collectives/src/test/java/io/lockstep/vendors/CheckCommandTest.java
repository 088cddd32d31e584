package io.lockstep.vendors;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.internal.cli.Main;
import io.lockstep.internal.device.vendor.abi.NcclApi;
import io.lockstep.testing.ChildJvm;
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

/** {@code check} on the doubles. Each of its steps starts JVMs, so only {@code .ci/bundle} runs them all. */
class CheckCommandTest {
    private static final String NO_DEVICES = "cuda.devices=0;rocm.devices=0;xpu.devices=0;npu.devices=0;";

    @TempDir
    Path folder;

    @Test
    void findsTheOnlyBackEndAndSaysWhatItSkips() throws Exception {
        Path log = folder.resolve("log");
        Outcome outcome = check("npu.devices=1;log=" + log, "--only=queue,streams,shared-jvm,speed");
        assertThat(outcome.output())
                .containsPattern("allGather, 1 MiB, \\d+ queued( +-?\\d+\\.\\d+){4}")
                .containsSubsequence(
                        "passed   queue, 1 rank",
                        "skipped  queue, 2 ranks: hccl needs a device for each rank",
                        "passed   streams, 1 rank",
                        "skipped  shared-jvm, a thread for each device: it needs 2 devices",
                        "passed   speed, 1 rank",
                        "PASSED: hccl, 3 passed, 0 failed, 4 skipped");
        assertThat(outcome.status()).isZero();
        assertThat(Files.readString(log)).contains("HcclAllGather").doesNotContain("violation");
    }

    @Test
    void failsIfWaitsAreDroppedAndGoesOn() throws Exception {
        Outcome outcome = check("xpu.devices=1;drop_waits=1", "--only=streams,copies");
        assertThat(outcome.output())
                .containsSubsequence(
                        "FAILED   streams, 1 rank: rank 0: waitForStream did not order the streams",
                        "passed   copies, 1 rank",
                        "FAILED: xccl, 1 passed, 1 failed, 1 skipped");
        assertThat(outcome.status()).isOne();
    }

    /** The library says that the call is under way, and does nothing. */
    @Test
    void failsWithTheWrongValue() throws Exception {
        Fault idle = Fault.fail("ncclAllGather", NcclApi.ncclInProgress).always();
        Outcome outcome = check("cuda.devices=1;" + idle, "--only=threads");
        assertThat(outcome.output())
                .containsPattern(
                        "FAILED   threads, .* queued calls of \\d+ INT32 gave -?\\d+ at index \\d+, and should");
        assertThat(outcome.status()).isOne();
    }

    @Test
    void endsAStepThatHangsAndLeavesNoProcess() throws Exception {
        // No other process has this in its command line.
        String mark = "--library-path=" + Doubles.folder() + ":" + folder;
        Outcome outcome = check("cuda.devices=1;" + Fault.hangCopy().always(), "--only=copies", "--timeout=1", mark);
        assertThat(outcome.output()).contains("FAILED   copies, 1 rank: it did not end in 1 s");
        assertThat(outcome.status()).isOne();
        assertThat(ProcessHandle.allProcesses().flatMap(process -> process.info().commandLine().stream()))
                .noneMatch(line -> line.contains(folder.toString()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cuda.devices=0               | --only=queue | No vendor's back end can run here
            cuda.devices=1;npu.devices=1 | --only=queue | give --backend with one of nccl, hccl
            cuda.devices=1               | --only=sped  | Invalid --only sped: give some of selftest,queue,
            """)
    void saysWhyItCannotRun(String settings, String flag, String reason) throws Exception {
        Outcome outcome = check(settings, flag);
        assertThat(outcome.output()).contains("error: ", reason).doesNotContain("== ");
        assertThat(outcome.status()).isOne();
    }

    private static Outcome check(String settings, String... flags) throws Exception {
        String[] arguments = Stream.concat(Stream.of("check", "--mebibytes=1", "--seconds=0"), Stream.of(flags))
                .toArray(String[]::new);
        return ChildJvm.of(List.of(Doubles.folder()), Main.class, arguments)
                .with(Doubles.VARIABLE, NO_DEVICES + settings)
                .with("JAVA_TOOL_OPTIONS", String.join(" ", ChildJvm.QUICK_START))
                .run();
    }
}
