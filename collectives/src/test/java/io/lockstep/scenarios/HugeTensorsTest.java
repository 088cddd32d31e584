package io.lockstep.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Counts past 2^31. Two ranks hold a little over 4 GiB between them. */
class HugeTensorsTest {
    private static final long TWO_TO_31 = 1L << 31;
    private static final long COUNT = TWO_TO_31 + 5;

    @Test
    void allReduceAndAllGatherReachPastTwoToThe31() {
        ProcessGroup.spawn(2, group -> {
            Tensor memory = group.allocate(DType.INT8, COUNT + 1);
            Tensor ones = memory.slice(0, COUNT).fill(1);
            group.allReduce(ones, ReduceOp.SUM);
            for (long start : List.of(0L, COUNT / 2 - 5, TWO_TO_31 - 5)) {
                assertThat(ones.slice(start, 10).toByteArray())
                        .as("from %d", start)
                        .containsOnly(2);
            }
            assertThat(memory.slice(COUNT, 1).toByteArray()).containsExactly(0);

            long part = memory.count() / 2;
            group.allGather(memory, memory.slice(group.rank() * part, part).fill(10 + group.rank()));
            assertThat(memory.slice(0, 10).toByteArray()).containsOnly(10);
            assertThat(memory.slice(part - 2, 4).toByteArray()).containsExactly(10, 10, 11, 11);
            assertThat(memory.slice(TWO_TO_31 - 4, 10).toByteArray()).containsOnly(11);
            return null;
        });
    }
}
