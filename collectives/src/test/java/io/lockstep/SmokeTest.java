package io.lockstep;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SmokeTest {
    @Test
    void sums() {
        for (String transport : new String[] {"auto", "tcp"}) {
            for (int n : new int[] {1, 1000, 1_000_000}) {
                assertThat(ProcessGroup.builder().option("transport", transport).spawn(3, group -> {
                            Tensor t = group.allocate(DType.FLOAT32, n).fill(group.rank() + 1);
                            group.allReduce(t, ReduceOp.SUM);
                            return t.toDoubleArray()[n - 1] + group.allReduce(1.0, ReduceOp.SUM);
                        }))
                        .containsExactly(9.0, 9.0, 9.0);
            }
        }
    }
}
