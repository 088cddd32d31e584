package io.lockstep.internal.cli;

import io.lockstep.Backends;
import io.lockstep.internal.device.vendor.Vendor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Starts a JVM for each rank, as executors would have, and reports how they end. */
@Command(name = "selftest", description = "Checks every operation on a back end, and prints its bandwidth.")
final class SelfTest implements Callable<Integer> {
    private static final int RANKS_ON_CPU = 2;

    @Mixin
    SelfTestOptions options = new SelfTestOptions();

    @Mixin
    LibraryPathOption libraryPath = new LibraryPathOption();

    @Option(names = "--ranks", paramLabel = "N", description = "The default is one for each device, or 2 on the cpu.")
    @Nullable
    Integer ranks;

    @Override
    public Integer call() throws IOException {
        options.check();
        Backends.whyUnavailable(options.backend).ifPresent(reason -> {
            throw new IllegalArgumentException("Back end '" + options.backend + "' cannot run here: " + reason);
        });
        Optional<Vendor> vendor = Vendor.named(options.backend);
        int size = ranks != null ? ranks : vendor.map(it -> it.devices().size()).orElse(RANKS_ON_CPU);
        if (size < 1 || size > SelfTestOptions.MOST_RANKS) {
            throw new IllegalArgumentException("Invalid --ranks " + size + ": give 1 to " + SelfTestOptions.MOST_RANKS);
        }
        int devices = vendor.map(it -> it.devices().size()).orElse(size);
        vendor.ifPresent(it -> introduce(it, size, devices));
        Path folder = Files.createTempDirectory("lockstep-selftest");
        try (RankProcesses processes = new RankProcesses(folder)) {
            for (int rank = 0; rank < size; rank++) {
                processes.start(commandOf(rank, size, devices, folder));
            }
            Optional<String> failure = processes.awaitFailure();
            if (failure.isPresent()) {
                throw new IllegalStateException(failure.get());
            }
        }
        System.out.println("PASSED: " + options.backend + " with " + size + (size == 1 ? " rank" : " ranks"));
        return 0;
    }

    private static void introduce(Vendor vendor, int size, int devices) {
        boolean canShare = vendor == Vendor.NCCL || vendor == Vendor.RCCL;
        if (size > devices && !canShare) {
            throw new IllegalArgumentException("Invalid --ranks " + size + ": " + vendor.backend()
                    + " needs a device for each rank, and this process sees " + devices + vendor.describeVisibility());
        }
        System.out.println(vendor.library().description());
        System.out.println(vendor.runtime().description());
        System.out.println(devices + " x " + vendor.devices().get(0).name());
        if (size > devices) {
            System.out.println("Ranks share devices by posing as separate hosts, so the bandwidth is that of sockets.");
        }
    }

    private ProcessBuilder commandOf(int rank, int size, int devices, Path folder) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        System.getProperties().stringPropertyNames().stream()
                .filter(key -> Stream.of("lockstep.", "jna.", "java.io.tmpdir").anyMatch(key::startsWith))
                .forEach(key -> command.add("-D" + key + "=" + System.getProperty(key)));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), Main.class.getName(), SelfTestRank.NAME));
        command.addAll(options.asArguments());
        command.addAll(List.of("--rank=" + rank, "--size=" + size, "--folder=" + folder));
        Vendor.named(options.backend)
                .ifPresent(vendor -> command.add("--device=" + vendor.deviceType() + ":" + rank % devices));
        ProcessBuilder builder = new ProcessBuilder(command);
        if (size > devices) {
            // NCCL refuses two ranks on a device only if they have one host identity.
            String host = "selftest-" + rank;
            builder.command().add("--host=" + host);
            builder.environment().put("NCCL_HOSTID", host);
            builder.environment().putIfAbsent("NCCL_SOCKET_IFNAME", "lo");
        }
        return builder;
    }
}
