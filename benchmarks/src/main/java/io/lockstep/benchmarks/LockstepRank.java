package io.lockstep.benchmarks;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Rendezvous;
import io.lockstep.Tensor;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;

/**
 * One Lockstep rank of the benchmark, in a JVM of its own. For each size it checks a sum, warms up, prints the samples
 * and checks again. A sample is the slowest rank's mean time for a call, over about 4 ms of calls.
 */
public final class LockstepRank {
    private static final int SAMPLES = 15;
    private static final int MOST_CALLS = 1 << 20;
    private static final double SAMPLE_SECONDS = 0.004;
    private static final double WARM_UP_SECONDS = 0.1;
    private static final double COMPILE_SECONDS = 2;
    private static final int CACHE_LINE = 64;

    private final ProcessGroup group;

    private LockstepRank(ProcessGroup group) {
        this.group = group;
    }

    /** Takes the rank, the size, a folder to meet in, {@code allocate} or {@code wrap}, and sizes in bytes. */
    public static void main(String[] args) {
        try (ProcessGroup group = ProcessGroup.builder()
                .rank(Integer.parseInt(args[0]))
                .size(Integer.parseInt(args[1]))
                .rendezvous(Rendezvous.directory(Path.of(args[2])))
                .option("address", "127.0.0.1")
                .timeout(Duration.ofMinutes(1))
                .open()) {
            LockstepRank rank = new LockstepRank(group);
            rank.warmUp(rank.tensor(args[3], Float.BYTES), COMPILE_SECONDS);
            for (String bytes : Arrays.asList(args).subList(4, args.length)) {
                try (Tensor tensor = rank.tensor(args[3], Integer.parseInt(bytes))) {
                    rank.measure(tensor);
                }
            }
        }
    }

    private Tensor tensor(String memory, int bytes) {
        if (memory.equals("allocate")) {
            return group.allocate(DType.FLOAT32, bytes / Float.BYTES);
        }
        ByteBuffer buffer = ByteBuffer.allocateDirect(bytes + 2 * CACHE_LINE).alignedSlice(CACHE_LINE);
        return Tensor.wrap(buffer.limit(bytes), DType.FLOAT32);
    }

    private void measure(Tensor tensor) {
        check(tensor);
        int calls = warmUp(tensor, WARM_UP_SECONDS);
        double[] samples = new double[SAMPLES];
        Arrays.setAll(samples, i -> sample(tensor, calls));
        check(tensor);
        if (group.rank() == 0) {
            for (double seconds : samples) {
                System.out.println("sample " + tensor.count() * Float.BYTES + " " + seconds * 1e6);
            }
        }
    }

    /** Returns how many calls make a sample. */
    private int warmUp(Tensor tensor, double duration) {
        int calls = 1;
        double spent = 0;
        while (spent < duration) {
            double seconds = sample(tensor, calls);
            spent += seconds * calls;
            calls = (int) Math.min(MOST_CALLS, 1 + SAMPLE_SECONDS / seconds);
        }
        return calls;
    }

    private double sample(Tensor tensor, int calls) {
        group.barrier();
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            group.allReduce(tensor, ReduceOp.SUM);
        }
        return group.allReduce((double) (System.nanoTime() - start) / 1e9 / calls, ReduceOp.MAX);
    }

    private void check(Tensor tensor) {
        FloatBuffer values = tensor.bytes().asFloatBuffer();
        for (int i = 0; i < values.limit(); i++) {
            values.put(i, (float) (group.rank() + i % 100));
        }
        group.allReduce(tensor, ReduceOp.SUM);
        int sumOfRanks = group.size() * (group.size() - 1) / 2;
        for (int i = 0; i < values.limit(); i++) {
            if (values.get(i) != (float) (sumOfRanks + group.size() * (i % 100))) {
                throw new IllegalStateException("Wrong sum " + values.get(i) + " at " + i + " of " + values.limit());
            }
        }
        // Zeros stay finite however often they are summed.
        tensor.fill(0);
    }
}
