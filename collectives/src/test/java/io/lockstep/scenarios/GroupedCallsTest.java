package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.tensor;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.DType;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.testing.Placement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class GroupedCallsTest {
    private static final int MI = 1 << 20;

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP", "INTERLEAVED_HOSTS"})
    void awaitingTheFirstOfTwoLargeAllReducesCompletesBoth(Placement placement) {
        placement.run(3, group -> {
            Tensor one = floats(group, 4 * MI).fill(group.rank() + 1);
            Tensor other = floats(group, 4 * MI).fill(group.rank() + 1);
            group.groupStart();
            Work first = group.async().allReduce(one, ReduceOp.SUM);
            Work second = group.async().allReduce(other, ReduceOp.SUM);
            group.groupEnd();
            first.await();
            assertThat(second.isCompleted()).isTrue();
            assertAll(one, 3 * (3 + 1) / 2);
            assertAll(other, 3 * (3 + 1) / 2);
            return null;
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP"})
    void twoSendsArriveInOrderWhileTheOtherRanksGroupNothing(Placement placement) {
        placement.run(4, group -> {
            List<Tensor> tensors = List.of(floats(group, MI), floats(group, MI));
            List<Work> works = new ArrayList<>();
            group.groupStart();
            for (int i = 0; i < 2; i++) {
                if (group.rank() == 0) {
                    works.add(group.async().send(tensors.get(i).fill(i + 1), 1));
                } else if (group.rank() == 1) {
                    works.add(group.async().recv(tensors.get(i), 0));
                }
            }
            group.groupEnd();
            works.forEach(Work::await);
            assertAll(tensors.get(0), group.rank() < 2 ? 1 : 0);
            assertAll(tensors.get(1), group.rank() < 2 ? 2 : 0);
            assertThat(group.allReduce(1L, ReduceOp.SUM)).isEqualTo(4);
            return null;
        });
    }

    /** There are more calls, and more bytes, than one round of fusing takes. */
    @ParameterizedTest
    @EnumSource
    void fusedAllReducesGiveTheBitsOfSingleOnes(Placement placement) {
        placement.run(5, group -> {
            Random random = new Random(group.rank());
            List<Tensor> singles = new ArrayList<>();
            List<Tensor> fused = new ArrayList<>();
            for (int i = 0; i < 600; i++) {
                double[] values = random.doubles(i < 300 ? 256 : 3, -1, 1).toArray();
                singles.add(tensor(group, DType.FLOAT32, values));
                fused.add(tensor(group, DType.FLOAT32, values));
            }
            singles.forEach(each -> group.allReduce(each, ReduceOp.SUM));
            group.grouped(() -> fused.forEach(each -> group.async().allReduce(each, ReduceOp.SUM)))
                    .await();
            assertThat(fused.stream().map(Tensor::bytes).toList())
                    .isEqualTo(singles.stream().map(Tensor::bytes).toList());
            return null;
        });
    }

    private static void assertAll(Tensor tensor, float expected) {
        float[] values = new float[(int) tensor.count()];
        Arrays.fill(values, expected);
        assertThat(Arrays.mismatch(tensor.toFloatArray(), values))
                .as("the first index that is not %s", expected)
                .isEqualTo(-1);
    }
}
