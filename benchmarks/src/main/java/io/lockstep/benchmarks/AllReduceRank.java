package io.lockstep.benchmarks;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;

/** One Lockstep rank of {@link AllReduceBenchmark}. It checks a sum before and after it times each size. */
public final class AllReduceRank {
    private static final int CACHE_LINE = 64;

    private AllReduceRank() {}

    /** After those of {@link Sampler#builder}, takes {@code allocate} or {@code wrap}, and sizes in bytes. */
    public static void main(String[] args) {
        try (ProcessGroup group = Sampler.builder(args).open()) {
            Sampler sampler = new Sampler(group);
            sampler.warmUp(sum(group, tensor(group, args[3], Float.BYTES)), Sampler.COMPILE_SECONDS);
            for (String bytes : Arrays.asList(args).subList(4, args.length)) {
                try (Tensor tensor = tensor(group, args[3], Integer.parseInt(bytes))) {
                    check(group, tensor);
                    sampler.measure(bytes, sum(group, tensor));
                    check(group, tensor);
                }
            }
        }
    }

    private static Runnable sum(ProcessGroup group, Tensor tensor) {
        return () -> group.allReduce(tensor, ReduceOp.SUM);
    }

    private static Tensor tensor(ProcessGroup group, String memory, int bytes) {
        if (memory.equals("allocate")) {
            return group.allocate(DType.FLOAT32, bytes / Float.BYTES);
        }
        ByteBuffer buffer = ByteBuffer.allocateDirect(bytes + 2 * CACHE_LINE).alignedSlice(CACHE_LINE);
        return Tensor.wrap(buffer.limit(bytes), DType.FLOAT32);
    }

    private static void check(ProcessGroup group, Tensor tensor) {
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
