package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The examples of the StableHLO specification, and results that XLA gave. Matrices are flat, row by row. */
class XlaValuesTest {
    static List<Arguments> permutations() {
        return List.of(
                Arguments.of(new int[][] {{0, 1}, {1, 2}}, new long[] {0, 10, 20, 0}),
                Arguments.of(new int[][] {{0, 0}, {1, 2}, {2, 1}}, new long[] {10, 30, 20, 0}),
                Arguments.of(new int[][] {{0, 1}, {1, 2}, {2, 3}, {3, 0}}, new long[] {40, 10, 20, 30}),
                Arguments.of(new int[][] {}, new long[] {0, 0, 0, 0}),
                Arguments.of(new int[][] {{0, 1}}, new long[] {0, 10, 0}));
    }

    @ParameterizedTest
    @MethodSource("permutations")
    void permuteGivesEachTargetItsSourceAndTheOthersZeros(int[][] pairs, long[] expected) {
        List<Long> results = ProcessGroup.spawn(expected.length, group -> {
            Tensor out = longs(group, -1);
            group.permute(out, longs(group, 10L * (group.rank() + 1)), Permutation.of(pairs));
            return out.toLongArray()[0];
        });
        assertThat(results).isEqualTo(LongStream.of(expected).boxed().toList());
    }

    @Test
    void permuteMovesWholeMatrices() {
        Permutation pairs = Permutation.of(new int[] {0, 1}, new int[] {1, 2});
        assertThat(ProcessGroup.spawn(
                        3,
                        group -> group.functional()
                                .permute(counting(group, 1, 4), pairs)
                                .await()
                                .toLongArray()))
                .containsExactly(new long[] {0, 0, 0, 0}, new long[] {1, 2, 3, 4}, new long[] {5, 6, 7, 8});
    }

    @Test
    void allReduceSumsEachOperand() {
        List<List<long[]>> results = ProcessGroup.spawn(
                2,
                group -> group
                        .functional()
                        .allReduceCoalesced(List.of(counting(group, 1, 4), counting(group, 9, 4)), ReduceOp.SUM)
                        .await()
                        .stream()
                        .map(Tensor::toLongArray)
                        .toList());
        assertThat(results)
                .allSatisfy(sums ->
                        assertThat(sums).containsExactly(new long[] {6, 8, 10, 12}, new long[] {22, 24, 26, 28}));
    }

    @Test
    void reduceScatterSplitsColumns() {
        List<long[]> results = ProcessGroup.spawn(2, group -> {
            Tensor out = group.allocate(DType.INT64, 4);
            group.reduceScatter(out, swapOffDiagonalBlocks(counting(group, 1, 8)), ReduceOp.SUM);
            return out.toLongArray();
        });
        assertThat(results).containsExactly(new long[] {10, 12, 18, 20}, new long[] {14, 16, 22, 24});
    }

    @Test
    void allGatherJoinsColumns() {
        List<List<long[]>> results = ProcessGroup.spawn(
                2,
                group -> group
                        .functional()
                        .allGatherCoalesced(List.of(counting(group, 1, 4), counting(group, 11, 4)))
                        .await()
                        .stream()
                        .map(joined -> swapOffDiagonalBlocks(joined).toLongArray())
                        .toList());
        assertThat(results)
                .allSatisfy(joined -> assertThat(joined)
                        .containsExactly(
                                new long[] {1, 2, 5, 6, 3, 4, 7, 8}, new long[] {11, 12, 15, 16, 13, 14, 17, 18}));
    }

    @Test
    void allToAllSplitsColumnsAndJoinsRows() {
        assertThat(allToAllFrom(1))
                .containsExactly(new long[] {1, 2, 5, 6, 9, 10, 13, 14}, new long[] {3, 4, 7, 8, 11, 12, 15, 16});
        assertThat(allToAllFrom(17))
                .containsExactly(
                        new long[] {17, 18, 21, 22, 25, 26, 29, 30}, new long[] {19, 20, 23, 24, 27, 28, 31, 32});
    }

    @Test
    void broadcastSendsFromTheFirstMemberOfItsGroup() {
        List<long[]> results = ProcessGroup.spawn(4, group -> {
            boolean isMember = group.rank() == 1 || group.rank() == 2;
            ProcessGroup members = group.split(isMember ? 1 : 0, -group.rank());
            Tensor tensor = isMember ? counting(group, 1, 2) : longs(group, 0, 0);
            if (isMember) {
                members.broadcast(tensor, 0);
            }
            group.barrier();
            return tensor.toLongArray();
        });
        assertThat(results).containsExactly(new long[] {0, 0}, new long[] {5, 6}, new long[] {5, 6}, new long[] {0, 0});
    }

    @Test
    void positionInAGroupFixesTheOrder() {
        List<long[]> results = ProcessGroup.spawn(
                4,
                group -> group.split(group.rank() % 2, -group.rank())
                        .functional()
                        .allGather(longs(group, 10L * (group.rank() + 1)))
                        .await()
                        .toLongArray());
        assertThat(results)
                .containsExactly(new long[] {30, 10}, new long[] {40, 20}, new long[] {30, 10}, new long[] {40, 20});
    }

    private static List<long[]> allToAllFrom(long first) {
        return ProcessGroup.spawn(
                2,
                group -> group.functional()
                        .allToAll(swapOffDiagonalBlocks(counting(group, first, 8)))
                        .await()
                        .toLongArray());
    }

    /** Consecutive numbers, in which each rank goes on where the one before it stopped. */
    private static Tensor counting(ProcessGroup group, long first, long count) {
        long start = first + count * group.rank();
        return longs(group, LongStream.range(start, start + count).toArray());
    }

    /** Turns a 2 x 4 matrix into its left and right 2 x 2 halves end to end, and back. */
    private static Tensor swapOffDiagonalBlocks(Tensor matrix) {
        long[] m = matrix.toLongArray();
        return matrix.copyFrom(new long[] {m[0], m[1], m[4], m[5], m[2], m[3], m[6], m[7]});
    }
}
