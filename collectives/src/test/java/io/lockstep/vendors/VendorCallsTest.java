package io.lockstep.vendors;

import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.longs;
import static io.lockstep.testing.Fixtures.tensor;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Live;
import io.lockstep.testing.OverDoubles;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Which of a vendor's functions do the work. */
@ExtendWith(OverDoubles.class)
class VendorCallsTest {
    @ParameterizedTest
    @CsvSource({
        "NCCL, none, 10",
        "RCCL, none, 10",
        "XCCL, none, 10",
        "HCCL, Ascend910B3, 10",
        "HCCL, Ascend910_9391, 10",
        "HCCL, Ascend910B, 0",
        "HCCL, Ascend950PR_9599, 0"
    })
    void aGroupIsOneOfTheVendorsWhereItHasThem(Accelerators vendor, String chip, int inGroup) {
        Doubles.set("soc", chip);
        vendor.spawn(2, group -> {
            List<Tensor> tensors =
                    Stream.generate(() -> longs(group, 2)).limit(10).toList();
            group.grouped(() -> tensors.forEach(each -> group.async().allReduce(each, ReduceOp.SUM)))
                    .await();
            return assertThat(tensors)
                    .allSatisfy(each -> assertThat(each.toLongArray()).containsExactly(4));
        });
        assertThat(Doubles.calls(vendor.function("AllReduce"), 0)).isEqualTo(10);
        assertThat(Doubles.callsInGroups(vendor.function("AllReduce"), 0)).isEqualTo(inGroup);
        assertThat(Doubles.calls(vendor.function("GroupStart"), 0)).isEqualTo(inGroup == 0 ? 0 : 1);
    }

    @ParameterizedTest
    @EnumSource
    void callsThatDependOnEachOtherOnOneRankAloneRunInOrderOnAll(Accelerators vendor) {
        List<long[]> results = vendor.spawn(2, group -> {
            Tensor first = longs(group, 1);
            Tensor second = group.rank() == 0 ? first : longs(group, 10);
            Tensor moved = longs(group, 0);
            group.grouped(() -> {
                        group.async().allReduce(first, ReduceOp.SUM);
                        group.async().allReduce(second, ReduceOp.SUM);
                        group.async().permute(moved, first, Permutation.shift(1));
                    })
                    .await();
            return new long[] {second.toLongArray()[0], moved.toLongArray()[0]};
        });
        assertThat(results).containsExactly(new long[] {12, 2}, new long[] {12, 12});
    }

    @ParameterizedTest
    @EnumSource
    void oneRankMayGiveAListWhereAnotherGivesOneTensor(Accelerators vendor) {
        vendor.spawn(2, group -> {
            List<Tensor> apart = List.of(longs(group, 0), longs(group, 0));
            Tensor whole = longs(group, 0, 0);
            Tensor mine = longs(group, 5 + group.rank());
            if (group.rank() == 0) {
                group.allGather(apart, mine);
                group.reduceScatter(mine, apart, ReduceOp.SUM);
            } else {
                group.allGather(whole, mine);
                group.reduceScatter(mine, whole, ReduceOp.SUM);
            }
            return assertThat(mine.toLongArray()).containsExactly(10 + 2L * group.rank());
        });
        assertThat(Doubles.calls(vendor.function("AllGather"))).isEqualTo(2);
        assertThat(Doubles.calls(vendor.function("ReduceScatter"))).isEqualTo(2);
    }

    /** In rank order the first one is lost and the second kept. Backwards, both are lost. */
    @ParameterizedTest
    @EnumSource
    void reproducibleGivesOurBitsAndOtherwiseTheVendorsStand(Accelerators vendor) {
        Doubles.set("reverse_fold", 1);
        double[] inputs = {1e8, 1, -1e8, 1};
        for (boolean reproducible : List.of(true, false)) {
            List<Integer> sums = vendor.builder()
                    .option("reproducible", String.valueOf(reproducible))
                    .spawn(4, group -> {
                        Tensor sum = tensor(group, DType.FLOAT32, inputs[group.rank()]);
                        group.allReduce(sum, ReduceOp.SUM);
                        return sum.toIntArray()[0];
                    });
            assertThat(sums).containsOnly(reproducible ? 1 : 0);
        }
    }

    @Test
    void anNcclThatLeavesJobsOnItsThreadCanSplitAfterACall() {
        Doubles.set("nccl.version", 2_25_01);
        List<Long> sums = Accelerators.NCCL.spawn(2, group -> {
            Tensor tensor = longs(group, 1);
            group.allReduce(tensor, ReduceOp.SUM);
            group.split(0, 0).allReduce(tensor, ReduceOp.SUM);
            return tensor.toLongArray()[0];
        });
        assertThat(sums).containsOnly(4L);
    }

    @Test
    void groupsComeAndGoWithoutLeavingStreamsOrEvents() {
        Runnable job = () -> Accelerators.XCCL.spawn(2, group -> {
            group.allReduce(floats(group, 4), ReduceOp.SUM);
            return null;
        });
        job.run();
        List<Long> before = List.of(Doubles.live(Live.STREAMS), Doubles.live(Live.EVENTS), Doubles.live(Live.PINNED));
        for (int i = 0; i < 20; i++) {
            job.run();
        }
        assertThat(List.of(Doubles.live(Live.STREAMS), Doubles.live(Live.EVENTS), Doubles.live(Live.PINNED)))
                .isEqualTo(before);
    }
}
