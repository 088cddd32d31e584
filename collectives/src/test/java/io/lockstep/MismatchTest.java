package io.lockstep;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.lockstep.testing.Placement;
import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Rank 0 makes one call, and the two other ranks another. */
class MismatchTest {
    private static Arguments mismatch(String shown, BiConsumer<ProcessGroup, Boolean> call) {
        return arguments(shown, call);
    }

    static List<Arguments> mismatches() {
        return List.of(
                mismatch(
                        "rank 0 called allReduce #1 (100 FLOAT32, SUM), but rank 1 called allReduce #1 (200 FLOAT32",
                        (group, odd) -> group.allReduce(floats(group, odd ? 100 : 200), ReduceOp.SUM)),
                mismatch(
                        "(0 FLOAT32, SUM), but rank 1 called allReduce #1 (4000000 FLOAT32",
                        (group, odd) -> group.allReduce(floats(group, odd ? 0 : 4_000_000), ReduceOp.SUM)),
                mismatch(
                        "(8 INT32, SUM), but rank 1 called allReduce #1 (8 FLOAT32",
                        (group, odd) ->
                                group.allReduce(group.allocate(odd ? DType.INT32 : DType.FLOAT32, 8), ReduceOp.SUM)),
                mismatch(
                        "(1 INT64, MAX), but rank 1 called allReduce #1 (1 INT64, MIN)",
                        (group, odd) -> group.allReduce(1L, odd ? ReduceOp.MAX : ReduceOp.MIN)),
                mismatch(
                        "root 0), but rank 1 called broadcast #1 (8 FLOAT32, root 1)",
                        (group, odd) -> group.broadcast(floats(group, 8), odd ? 0 : 1)),
                mismatch("rank 0 called barrier #1, but rank 1 called broadcast #1", (group, odd) -> {
                    if (odd) {
                        group.barrier();
                    } else {
                        group.broadcast(floats(group, 8), 1);
                    }
                }),
                mismatch(
                        "pairs 0->2 1->0 2->1), but rank 1 called permute #1 (1 FLOAT32 in, 1 out, pairs 0->1 1->2 2->0)",
                        (group, odd) ->
                                group.permute(floats(group, 1), floats(group, 1), Permutation.shift(odd ? 2 : 1))),
                mismatch(
                        "rank 2 has 5 elements for rank 0, which expects 4",
                        (group, odd) ->
                                group.permute(floats(group, odd ? 4 : 5), floats(group, 5), Permutation.shift(1))),
                mismatch(
                        "rank 1 has 2 elements for rank 0, which expects 1",
                        (group, odd) -> group.allGather(floats(group, odd ? 3 : 6), floats(group, odd ? 1 : 2))),
                mismatch(
                        "rank 0 has 4 elements for rank 1, which expects 3",
                        (group, odd) -> group.reduceScatter(
                                floats(group, odd ? 4 : 3), floats(group, odd ? 11 : 10), ReduceOp.SUM)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("mismatches")
    void everyRankSeesBothCalls(String shown, BiConsumer<ProcessGroup, Boolean> call) {
        for (Placement placement : List.of(Placement.SHARED_MEMORY, Placement.TCP, Placement.INTERLEAVED_HOSTS)) {
            assertThat(placement.run(3, group -> failureOf(() -> call.accept(group, group.rank() == 0))))
                    .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("the ranks disagree", shown));
        }
    }
}
