package io.lockstep.internal.cli;

import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.Rendezvous;
import io.lockstep.internal.Daemons;
import io.lockstep.internal.cpu.CpuOptions;
import io.lockstep.internal.device.vendor.ProcessEnd;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.logging.Level;
import java.util.logging.Logger;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** One rank of the {@link SelfTest}. */
@Command(name = SelfTestRank.NAME, hidden = true)
final class SelfTestRank implements Callable<Integer> {
    static final String NAME = "selftest-rank";

    // A logger that nobody holds forgets its level.
    private static final Logger OUR_LOGS = Logger.getLogger("io.lockstep");

    @Mixin
    SelfTestOptions options = new SelfTestOptions();

    @Option(names = "--rank")
    int rank;

    @Option(names = "--size")
    int size;

    @Option(names = "--folder")
    Path folder = Path.of("");

    @Option(names = "--device")
    String device = "";

    @Option(names = "--host")
    String host = "";

    @Override
    public Integer call() throws IOException {
        // The test is meant to meet the gaps that would be logged.
        OUR_LOGS.setLevel(Level.WARNING);
        Daemons.start("orphan", SelfTestRank::endWithParent);
        ProcessGroup group;
        try {
            group = builder().open();
        } catch (RuntimeException e) {
            return fail(e);
        }
        try (group) {
            try {
                Consumer<String> print = rank == 0 ? System.out::println : line -> {};
                new OperationChecks(group).run(print);
                new Bandwidth(group, (long) options.mebibytes << 20).run(print);
                return 0;
            } catch (RuntimeException e) {
                // Before the group closes, or the others would report first that this rank has left.
                return fail(e);
            }
        }
    }

    private int fail(RuntimeException error) throws IOException {
        RankProcesses.report(folder, "rank " + rank + ": " + (error.getMessage() == null ? error : error.getMessage()));
        return 1;
    }

    private ProcessGroup.Builder builder() {
        ProcessGroup.Builder builder = ProcessGroup.builder()
                .name("selftest")
                .rank(rank)
                .size(size)
                .rendezvous(Rendezvous.directory(folder))
                .backend(options.backend)
                .timeout(options.timeout())
                .option(CpuOptions.ADDRESS, InetAddress.getLoopbackAddress().getHostAddress());
        if (!device.isEmpty()) {
            builder.device(Device.parse(device));
        }
        return host.isEmpty() ? builder : builder.option(CpuOptions.HOST, host);
    }

    private static void endWithParent() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            System.err.println("The self-test has gone: " + e);
        }
        ProcessEnd.now(1);
    }
}
