package io.lockstep.benchmarks;

import io.lockstep.benchmarks.DevicesRank.Case;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Times allReduce on a stub of CUDA and NCCL, whose kernels take a set time. The rest is the device driver's. */
public final class DevicesBenchmark {
    private DevicesBenchmark() {}

    /** Takes a folder for the ranks to meet in, the benchmarks' jar, and the jars of Lockstep to compare. */
    public static void main(String[] args) throws IOException, InterruptedException {
        List<String> jars = List.of(args).subList(2, args.length);
        List<String> names =
                jars.stream().map(jar -> Path.of(jar).getFileName().toString()).toList();
        System.out.println("| Case | Processes | " + String.join(" | ", names) + " |");
        System.out.println("|---|--:|" + "--:|".repeat(jars.size()));
        for (int ranks : List.of(1, 2)) {
            List<Contender> contenders = new ArrayList<>();
            for (String jar : jars) {
                Contender contender = Contender.lockstep(
                        args[1] + File.pathSeparator + jar, DevicesRank.class, "nccl", ranks, Path.of(args[0]));
                contender.run();
                contenders.add(contender);
            }
            for (Case each : Case.values()) {
                List<String> cells = contenders.stream()
                        .map(contender -> cell(each, contender.medianMicros(each.name())))
                        .toList();
                System.out.println("| " + each.title + " | " + ranks + " | " + String.join(" | ", cells) + " |");
            }
        }
    }

    private static String cell(Case timed, double micros) {
        int kernels = timed.calls * timed.kernelMicros;
        if (micros < kernels) {
            throw new IllegalStateException(timed.title + " took " + micros + " us, and its kernels take " + kernels
                    + ": the driver skipped one, or did not wait for it");
        }
        return kernels == 0
                ? String.format(Locale.ROOT, "%.1f us", micros)
                : String.format(Locale.ROOT, "%.2fx", micros / kernels);
    }
}
