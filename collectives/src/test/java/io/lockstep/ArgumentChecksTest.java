package io.lockstep;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every refusal is tried on rank 0 of three, while the others make no call: any traffic would hang or show. */
class ArgumentChecksTest {
    private static final ReduceOp SUM = ReduceOp.SUM;

    static List<Arguments> badArguments() {
        return List.of(
                bad("root 3 is not a rank; ranks run from 0 to 2", g -> g.broadcast(floats(g, 1), 3)),
                bad("root -1 is not a rank", g -> g.reduce(floats(g, 1), SUM, -1)),
                bad("root 4 is not a rank", g -> g.gather(List.of(), floats(g, 1), 4)),
                bad("root 5 is not a rank", g -> g.async().scatter(floats(g, 1), List.of(), 5)),
                bad("root 6 is not a rank", g -> g.functional().broadcast(floats(g, 1), 6)),
                bad("peer 3 is not a rank", g -> g.send(floats(g, 1), 3)),
                bad("peer -1 is not a rank", g -> g.async().recv(floats(g, 1), -1)),
                bad("(1, 3) for 3 ranks", g -> g.permute(floats(g, 1), floats(g, 1), Permutation.of(new int[] {1, 3}))),
                bad("(4, 1) for 3 ranks", g -> g.functional().permute(floats(g, 1), Permutation.of(new int[] {4, 1}))),
                bad(
                        "Repeated source 0",
                        g -> g.permute(floats(g, 1), floats(g, 1), Permutation.of(new int[] {0, 1}, new int[] {0, 2}))),
                bad(
                        "Repeated target 2",
                        g -> g.permute(floats(g, 1), floats(g, 1), Permutation.of(new int[] {0, 2}, new int[] {1, 2}))),
                bad("out has 7 elements, but must have 3 ranks x 2", g -> g.allGather(floats(g, 7), floats(g, 2))),
                bad(
                        "out has 2 entries, but must have one for each of 3",
                        g -> g.allGather(parts(g, 1, 1), floats(g, 1))),
                bad(
                        "gets 1 elements of its own input, but out has 2",
                        g -> g.allGather(parts(g, 2, 1, 1), floats(g, 1))),
                bad(
                        "gets 4 elements of its own input, but out has 3",
                        g -> g.reduceScatter(floats(g, 3), floats(g, 10), SUM)),
                bad("in has 1 entries", g -> g.reduceScatter(floats(g, 1), parts(g, 3), SUM)),
                bad("in has 4 elements and out 4", g -> g.allToAll(floats(g, 4), floats(g, 4))),
                bad("in has 3 elements and out 6", g -> g.allToAll(floats(g, 6), floats(g, 3))),
                bad(
                        "gets 2 elements of its own input, but out has 1",
                        g -> g.allToAll(parts(g, 1, 1, 1), parts(g, 2, 1, 1))),
                bad(
                        "3 entries, but must be empty on rank 0, since the root is 1",
                        g -> g.gather(parts(g, 1, 1, 1), floats(g, 1), 1)),
                bad("in has 0 entries", g -> g.scatter(floats(g, 1), List.of(), 0)),
                bad(
                        "gets 2 elements of its own input, but out has 5",
                        g -> g.permute(floats(g, 5), floats(g, 2), Permutation.shift(0))),
                bad(
                        "split 4 elements into [1, 1, 1]",
                        g -> g.functional().allToAll(floats(g, 4), new long[] {1, 1, 1}, new long[] {1, 1, 1})),
                bad(
                        "outCounts [1, -1, 1]",
                        g -> g.functional().allToAll(floats(g, 3), new long[] {1, -1, 1}, new long[] {1, 1, 1})),
                bad(
                        "out has 2 entries",
                        g -> g.functional().allToAll(floats(g, 3), new long[] {1, 1}, new long[] {1, 1, 1})),
                bad("Invalid count -1", g -> g.allReduce(floats(g, -1), SUM)),
                bad("Tensor(1 INT64 on cpu) and Tensor(3 FLOAT32 on cpu)", g -> g.allGather(floats(g, 3), longs(g, 1))),
                bad("BXOR needs an integer type or BOOL, not FLOAT32", g -> g.scan(floats(g, 1), ReduceOp.BXOR)),
                bad("BOR needs an integer type or BOOL, not FLOAT64", g -> g.allReduce(1.0, ReduceOp.BOR)),
                bad(
                        "BAND needs an integer type or BOOL, not FLOAT32",
                        g -> g.functional().allReduceCoalesced(List.of(longs(g, 1), floats(g, 0)), ReduceOp.BAND)),
                bad("AVG has no meaning on BOOL", g -> g.allReduce(g.allocate(DType.BOOL, 1), ReduceOp.AVG)),
                overlap(
                        "an input of 3 elements starts 2 from an output of 3",
                        (g, t) -> g.allToAll(t.slice(0, 3), t.slice(2, 3))),
                overlap(
                        "starts -1 from an output of 2",
                        (g, t) -> g.permute(t.slice(1, 2), t.slice(0, 2), Permutation.shift(1))),
                overlap(
                        "an input of 2 elements starts 0 from an output of 3",
                        (g, t) -> g.permute(t.slice(0, 3), t.slice(0, 2), Permutation.shift(1))),
                overlap("starts 2 from an output of 6", (g, t) -> g.allGather(t, t.slice(2, 2))),
                overlap("an input of 6 elements starts -1", (g, t) -> g.reduceScatter(t.slice(1, 2), t, SUM)),
                overlap("this rank's own part", (g, t) -> g.gather(t.split(2, 2, 2), t.slice(4, 2), 0)),
                overlap("this rank's own part", (g, t) -> g.scatter(t.slice(2, 2), t.split(2, 2, 2), 0)),
                overlap(
                        "entries 0 and 2 of out overlap",
                        (g, t) -> g.allGather(List.of(t.slice(0, 2), t.slice(4, 2), t.slice(1, 2)), floats(g, 2))),
                overlap(
                        "exactly the same",
                        (g, t) -> g.allToAll(t.split(2, 2, 2), List.of(t.slice(0, 2), t.slice(4, 2), t.slice(2, 2)))),
                overlap(
                        "at the same time as send to rank 1",
                        (g, t) -> g.grouped(() -> {
                            g.async().send(t, 1);
                            g.async().recv(t.slice(5, 1), 2);
                        })));
    }

    static List<Arguments> usesOfATensor() {
        return List.of(
                use("allReduce", (g, t) -> g.allReduce(t, SUM)),
                use(
                        "a list's entry",
                        (g, t) -> g.async().allGather(List.of(floats(g, 6), floats(g, 0), t), floats(g, 6))),
                use("send", (g, t) -> g.send(t, 1)),
                use("recv", (g, t) -> g.async().recv(t, 1)),
                use("functional", (g, t) -> g.functional().allGather(t)),
                use("coalesced", (g, t) -> g.functional().allReduceCoalesced(List.of(floats(g, 1), t), SUM)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("badArguments")
    void areRefusedWithTheirValues(String message, Consumer<ProcessGroup> call) {
        assertRefused(IllegalArgumentException.class, message, call);
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("usesOfATensor")
    void aClosedTensorOrAViewOfOneIsRefused(BiConsumer<ProcessGroup, Tensor> call) {
        for (boolean isView : List.of(false, true)) {
            assertRefused(IllegalStateException.class, "Tensor(6 FLOAT32 on cpu) is closed", group -> {
                Tensor owner = floats(group, 6);
                Tensor given = isView ? owner.slice(0, 6) : owner;
                owner.close();
                call.accept(group, given);
            });
        }
    }

    @Test
    void aCallThatAllRanksRefuseLeavesTheGroupUsable() {
        List<Long> sums = ProcessGroup.spawn(3, group -> {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.broadcast(floats(group, 1), 3))
                    .withMessageContaining("root 3");
            return group.allReduce(1L, SUM);
        });
        assertThat(sums).containsExactly(3L, 3L, 3L);
    }

    @Test
    void aCallThatOneRankRefusesNeverPairsWithALaterOne() {
        List<CollectiveException> failures = ProcessGroup.spawn(2, group -> {
            if (group.rank() == 0) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> group.allReduce(1.0, ReduceOp.BOR))
                        .withMessageContaining("BOR");
            }
            return failureOf(() -> group.allReduce(1.0, SUM));
        });
        assertThat(failures)
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("allReduce #1", "allReduce #2"));
    }

    private static void assertRefused(Class<?> type, String message, Consumer<ProcessGroup> call) {
        ProcessGroup.spawn(3, group -> {
            if (group.rank() == 0) {
                Map<String, Long> before = group.bytesSent();
                assertThatThrownBy(() -> call.accept(group)).isInstanceOf(type).hasMessageContaining(message);
                assertThat(group.bytesSent()).isEqualTo(before);
            }
            return null;
        });
        try (ProcessGroup fake = ProcessGroup.fake(0, 3)) {
            assertThatThrownBy(() -> call.accept(fake)).isInstanceOf(type).hasMessageContaining(message);
        }
    }

    private static Arguments bad(String message, Consumer<ProcessGroup> call) {
        return Arguments.of(message, call);
    }

    private static Arguments overlap(String message, BiConsumer<ProcessGroup, Tensor> callOnSixFloats) {
        return bad(message, group -> callOnSixFloats.accept(group, floats(group, 6)));
    }

    private static Arguments use(String name, BiConsumer<ProcessGroup, Tensor> call) {
        return Arguments.of(Named.of(name, call));
    }

    private static List<Tensor> parts(ProcessGroup group, long... counts) {
        return floats(group, LongStream.of(counts).sum()).split(counts);
    }
}
