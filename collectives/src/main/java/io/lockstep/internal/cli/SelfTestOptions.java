package io.lockstep.internal.cli;

import java.time.Duration;
import java.util.List;
import picocli.CommandLine.Option;

/** What the self-test and its ranks have in common. */
final class SelfTestOptions {
    // Past this, the sums of the checks would not be exact in every type.
    static final int MOST_RANKS = 64;

    @Option(names = "--backend", paramLabel = "NAME", required = true, description = "cpu, nccl, rccl, xccl or hccl.")
    String backend = "";

    @Option(
            names = "--mebibytes",
            paramLabel = "N",
            description = "The size of the tensors that are timed. The default is ${DEFAULT-VALUE}.")
    int mebibytes = 64;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "How long opening, and each call, may take. The default is ${DEFAULT-VALUE}.")
    int timeoutSeconds = 120;

    void check() {
        if (mebibytes < 1 || mebibytes > 1024) {
            throw new IllegalArgumentException("Invalid --mebibytes " + mebibytes + ": give 1 to 1024");
        }
        if (timeoutSeconds < 1) {
            throw new IllegalArgumentException("Invalid --timeout " + timeoutSeconds + ": give 1 or more");
        }
    }

    Duration timeout() {
        return Duration.ofSeconds(timeoutSeconds);
    }

    List<String> asArguments() {
        return List.of("--backend=" + backend, "--mebibytes=" + mebibytes, "--timeout=" + timeoutSeconds);
    }
}
