package io.lockstep.benchmarks;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Rendezvous;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;

/** Times calls on one rank's JVM. A sample is the slowest rank's mean time for a call, over about 4 ms of calls. */
public final class Sampler {
    /** Long enough for the JIT compiler to finish, while the ranks take both cores from it. */
    static final double COMPILE_SECONDS = 5;

    private static final double WARM_UP_SECONDS = 0.1;
    private static final double SAMPLE_SECONDS = 0.004;
    private static final int SAMPLES = 15;
    private static final int MOST_CALLS = 1 << 20;

    private final ProcessGroup group;

    Sampler(ProcessGroup group) {
        this.group = group;
    }

    /** Takes the first three arguments that {@link Contender#lockstep} passes: rank, size and folder. */
    static ProcessGroup.Builder builder(String[] args) {
        return ProcessGroup.builder()
                .rank(Integer.parseInt(args[0]))
                .size(Integer.parseInt(args[1]))
                .rendezvous(Rendezvous.directory(Path.of(args[2])))
                .option("address", "127.0.0.1")
                .timeout(Duration.ofMinutes(1));
    }

    /** Prints the samples in microseconds under a name of one word. */
    void measure(String name, Runnable call) {
        int calls = warmUp(call, WARM_UP_SECONDS);
        double[] samples = new double[SAMPLES];
        Arrays.setAll(samples, i -> secondsForEach(group, call, calls));
        if (group.rank() == 0) {
            for (double seconds : samples) {
                System.out.println("sample " + name + " " + seconds * 1e6);
            }
        }
    }

    /** Returns how many calls make a sample. */
    int warmUp(Runnable call, double duration) {
        int calls = 1;
        double spent = 0;
        while (spent < duration) {
            double seconds = secondsForEach(group, call, calls);
            spent += seconds * calls;
            calls = (int) Math.min(MOST_CALLS, 1 + SAMPLE_SECONDS / seconds);
        }
        return calls;
    }

    /** Takes one sample. */
    public static double secondsForEach(ProcessGroup group, Runnable call, int calls) {
        group.barrier();
        long start = System.nanoTime();
        for (int i = 0; i < calls; i++) {
            call.run();
        }
        return group.allReduce((double) (System.nanoTime() - start) / 1e9 / Math.max(calls, 1), ReduceOp.MAX);
    }
}
