package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.testing.Placement;
import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Only what crosses between the two made-up hosts goes by TCP. */
class TrafficBetweenHostsTest {
    private static final long COUNT = 3 << 18;
    private static final long BYTES = COUNT * Float.BYTES;

    static List<Arguments> calls() {
        return List.of(
                call("allReduce", 2, (group, tensor) -> group.allReduce(tensor, ReduceOp.SUM)),
                call("reduce", 1.5, (group, tensor) -> group.reduce(tensor, ReduceOp.SUM, 0)),
                call(
                        "reduceScatter",
                        1,
                        (group, tensor) -> group.reduceScatter(ownPart(group, tensor), tensor, ReduceOp.SUM)),
                call("allGather", 1, (group, tensor) -> group.allGather(tensor, ownPart(group, tensor))),
                call("broadcast", 1, (group, tensor) -> group.broadcast(tensor, 1)));
    }

    private static Arguments call(String name, double copies, BiConsumer<ProcessGroup, Tensor> call) {
        return Arguments.of(Named.of(name, call), copies);
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("calls")
    void doesNotGrowWithTheRanksOfAHost(BiConsumer<ProcessGroup, Tensor> call, double copies) {
        for (int size : List.of(2, 4, 8)) {
            long crossed = Placement.INTERLEAVED_HOSTS
                    .run(size, group -> {
                        call.accept(group, floats(group, COUNT));
                        return group.bytesSent().getOrDefault("tcp", 0L);
                    })
                    .stream()
                    .mapToLong(Long::longValue)
                    .sum();
            // The margin is for the protocol's own bytes.
            assertThat((double) crossed / BYTES)
                    .as("copies with %d ranks", size)
                    .isBetween(copies, copies + 0.01);
        }
    }

    private static Tensor ownPart(ProcessGroup group, Tensor whole) {
        return whole.slice(COUNT / group.size() * group.rank(), COUNT / group.size());
    }
}
