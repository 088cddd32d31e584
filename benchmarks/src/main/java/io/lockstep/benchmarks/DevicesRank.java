package io.lockstep.benchmarks;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.DeviceType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.util.EnumMap;
import java.util.Map;

/** One rank of {@link DevicesBenchmark}. */
public final class DevicesRank {
    // As in stub_nccl.c.
    private static final int ELEMENTS_IN_A_MICROSECOND = 1024;
    private static final int ROUNDS = 5;

    enum Case {
        NO_KERNEL("A blocking call with no kernel", 0, 1),
        BLOCKING("A blocking call, over its 100 us kernel", 100, 1),
        QUEUED("1,000 queued calls, over their 30 us kernels", 30, 1000);

        final String title;
        final int kernelMicros;
        final int calls;

        Case(String title, int kernelMicros, int calls) {
            this.title = title;
            this.kernelMicros = kernelMicros;
            this.calls = calls;
        }
    }

    private DevicesRank() {}

    /** After those of {@link Sampler#builder}, takes the back end. */
    public static void main(String[] args) {
        try (ProcessGroup group = Sampler.builder(args)
                .backend(args[3])
                .device(Device.of(DeviceType.CUDA, Integer.parseInt(args[0])))
                .open()) {
            Sampler sampler = new Sampler(group);
            Map<Case, Runnable> cases = new EnumMap<>(Case.class);
            for (Case each : Case.values()) {
                Tensor tensor =
                        group.allocate(DType.FLOAT32, Math.max(2, each.kernelMicros * ELEMENTS_IN_A_MICROSECOND));
                cases.put(
                        each,
                        each == Case.QUEUED
                                ? () -> queue(group, tensor, each.calls)
                                : () -> group.allReduce(tensor, ReduceOp.SUM));
            }
            cases.values().forEach(call -> sampler.warmUp(call, Sampler.COMPILE_SECONDS));
            for (int round = 0; round < ROUNDS; round++) {
                cases.forEach((each, call) -> sampler.measure(each.name(), call));
            }
        }
    }

    private static void queue(ProcessGroup group, Tensor tensor, int calls) {
        for (int i = 1; i < calls; i++) {
            group.async().allReduce(tensor, ReduceOp.SUM);
        }
        // Collectives run in order, and a failure fails all later ones.
        group.async().allReduce(tensor, ReduceOp.SUM).await();
    }
}
