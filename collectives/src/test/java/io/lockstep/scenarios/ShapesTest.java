package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.Permutation;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.testing.Placement;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Counts and worlds that do not divide evenly. */
class ShapesTest {
    @ParameterizedTest
    @EnumSource
    void emptyCallsLeaveTheGroupInStep(Placement placement) {
        List<Long> sums = placement.run(3, group -> {
            Tensor none = floats(group, 0);
            List<Tensor> parts = Collections.nCopies(3, none);
            List<Tensor> atRoot = group.rank() == 1 ? parts : List.of();
            group.allReduce(none, ReduceOp.AVG);
            group.reduce(none, ReduceOp.SUM, 1);
            group.scan(none, ReduceOp.SUM);
            group.exclusiveScan(none, ReduceOp.MIN);
            group.broadcast(none, 1);
            group.allGather(none, none);
            group.allGather(parts, none);
            group.reduceScatter(none, none, ReduceOp.SUM);
            group.reduceScatter(none, parts, ReduceOp.SUM);
            group.allToAll(none, none);
            group.allToAll(parts, parts);
            group.gather(atRoot, none, 1);
            group.scatter(none, atRoot, 1);
            group.permute(none, none, Permutation.shift(1));
            assertThat(group.functional().allGatherCoalesced(List.of()).await()).isEmpty();
            return group.allReduce(1L, ReduceOp.SUM);
        });
        assertThat(sums).containsExactly(3L, 3L, 3L);
    }

    @Test
    void reduceScatterGivesTheFirstRanksWhatIsLeftOver() {
        assertThat(ProcessGroup.spawn(
                        3, group -> sliceOfSum(group, LongStream.range(0, 10).toArray())))
                .containsExactly(new long[] {0, 3, 6, 9}, new long[] {12, 15, 18}, new long[] {21, 24, 27});
        List<long[]> ofOne = ProcessGroup.spawn(8, group -> sliceOfSum(group, 1));
        assertThat(ofOne.get(0)).containsExactly(8);
        assertThat(ofOne.subList(1, 8)).containsOnly(new long[0]);
    }

    private static long[] sliceOfSum(ProcessGroup group, long... values) {
        return group.functional()
                .reduceScatter(longs(group, values), ReduceOp.SUM)
                .await()
                .toLongArray();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 5, 6, 7, 9, 13})
    void oddWorldsOnUnevenHostsSumAndWaitForEveryRank(int size) {
        for (Placement placement :
                List.of(Placement.UNEVEN_HOSTS, Placement.INTERLEAVED_HOSTS, Placement.SHARED_MEMORY)) {
            AtomicInteger arrivals = new AtomicInteger();
            placement.run(size, group -> {
                for (int count : List.of(1, 30_001)) {
                    long[] values = new long[count];
                    Arrays.fill(values, group.rank() + 1);
                    group.allReduce(values, ReduceOp.SUM);
                    assertThat(LongStream.of(values).distinct()).containsExactly(size * (size + 1L) / 2);
                }
                for (int round = 1; round <= 20; round++) {
                    arrivals.incrementAndGet();
                    group.barrier();
                    assertThat(arrivals).hasValueGreaterThanOrEqualTo(round * size);
                }
                return null;
            });
        }
    }

    @Test
    void gatherInPlaceWorksAtARootOtherThanZero() {
        List<long[]> results = ProcessGroup.spawn(2, group -> {
            Tensor both = group.rank() == 1 ? longs(group, -1, 20) : longs(group, 10, -1);
            group.gather(group.rank() == 1 ? both.split(1, 1) : List.of(), both.slice(group.rank(), 1), 1);
            return both.toLongArray();
        });
        assertThat(results).containsExactly(new long[] {10, -1}, new long[] {10, 20});
    }
}
