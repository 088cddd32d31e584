package io.lockstep.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Times allReduce between two processes. The contenders take turns, since a machine's speed drifts. */
public final class AllReduceBenchmark {
    private static final int RANKS = 2;
    private static final int ROUNDS = 5;
    private static final List<Integer> SIZES =
            List.of(8, 1 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20, 128 << 20);

    private AllReduceBenchmark() {}

    /** Takes the MPI program, and a folder for the ranks to meet in. */
    public static void main(String[] args) throws IOException, InterruptedException {
        Contender mpi = Contender.openMpi(RANKS, Path.of(args[0]));
        Contender allocated = Contender.lockstep(AllReduceRank.class, "allocate", RANKS, Path.of(args[1]));
        Contender wrapped = Contender.lockstep(AllReduceRank.class, "wrap", RANKS, Path.of(args[1]));
        for (int round = 1; round <= ROUNDS; round++) {
            System.err.println("Round " + round + " of " + ROUNDS);
            for (Contender contender : List.of(mpi, allocated, wrapped)) {
                contender.run(SIZES);
            }
        }
        System.out.printf(
                "| Size | %s, us | %s, us | Ratio | %s, us | Ratio |%n", mpi.name(), allocated.name(), wrapped.name());
        System.out.println("|---|--:|--:|--:|--:|--:|");
        for (int size : SIZES) {
            double peer = mpi.medianMicros(String.valueOf(size));
            System.out.printf(
                    "| %s | %s | %s | %s |%n",
                    sizeText(size), micros(peer), cells(allocated, size, peer), cells(wrapped, size, peer));
        }
    }

    private static String cells(Contender contender, int size, double peer) {
        double ours = contender.medianMicros(String.valueOf(size));
        return String.format(Locale.ROOT, "%s | %.1fx", micros(ours), peer / ours);
    }

    private static String micros(double value) {
        return String.format(Locale.ROOT, value < 10 ? "%.2f" : "%,.0f", value);
    }

    private static String sizeText(int bytes) {
        if (bytes < 1 << 10) {
            return bytes + " B";
        }
        return bytes < 1 << 20 ? (bytes >> 10) + " KiB" : (bytes >> 20) + " MiB";
    }
}
