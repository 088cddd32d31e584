package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.testing.Placement;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Six ranks as two rows of three. */
class MeshTest {
    @ParameterizedTest
    @EnumSource
    void rowsAndColumnsReduceAtTheSameTime(Placement placement) {
        List<List<Long>> sums = placement.run(6, group -> {
            ProcessGroup row = group.split(group.rank() / 3, 0);
            ProcessGroup column = group.split(group.rank() % 3, 0);
            CompletableFuture<Long> columnSum = CompletableFuture.supplyAsync(
                    () -> sumOften(column, group.rank()), task -> new Thread(task).start());
            return List.of(sumOften(row, group.rank()), columnSum.join());
        });
        assertThat(sums)
                .containsExactly(
                        List.of(3L, 3L),
                        List.of(3L, 5L),
                        List.of(3L, 7L),
                        List.of(12L, 3L),
                        List.of(12L, 5L),
                        List.of(12L, 7L));
    }

    @Test
    void aRowThatWaitsForARankHoldsUpNoColumn() {
        List<Long> rowSums = ProcessGroup.spawn(6, group -> {
            ProcessGroup row = group.split(group.rank() / 3, 0);
            ProcessGroup column = group.split(group.rank() % 3, 0);
            Tensor ours = longs(row, group.rank());
            Work early = row.rank() == 0 ? null : row.async().allReduce(ours, ReduceOp.SUM);
            assertThat(column.allReduce(1L, ReduceOp.SUM)).isEqualTo(2);
            group.barrier();
            (early == null ? row.async().allReduce(ours, ReduceOp.SUM) : early).await();
            return ours.toLongArray()[0];
        });
        assertThat(rowSums).containsExactly(3L, 3L, 3L, 12L, 12L, 12L);
    }

    /** Returns the one value that every element of every sum has. */
    private static long sumOften(ProcessGroup group, long value) {
        Set<Long> seen = new HashSet<>();
        for (int round = 0; round < 10; round++) {
            try (Tensor tensor =
                    group.allocate(DType.INT64, round % 2 == 0 ? 3 : 20_001).fill((double) value)) {
                group.allReduce(tensor, ReduceOp.SUM);
                LongStream.of(tensor.toLongArray()).forEach(seen::add);
            }
        }
        assertThat(seen).hasSize(1);
        return seen.iterator().next();
    }
}
