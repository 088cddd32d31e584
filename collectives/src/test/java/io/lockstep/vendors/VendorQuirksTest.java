package io.lockstep.vendors;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.tensor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.internal.cli.Main;
import io.lockstep.internal.device.vendor.Vendor;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Command;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Fault;
import io.lockstep.testing.OverDoubles;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What one vendor does differently from the rest. A device that is stuck for good gets a JVM of its own. */
@ExtendWith(OverDoubles.class)
class VendorQuirksTest {
    private static final Duration FOR_EVER = Duration.ofHours(1);

    @Test
    void aFailedGroupLeavesAnXpuStuck() throws Exception {
        assertThat(child(FailedGroup.class))
                .contains("is stuck", "onecclGroupEnd failed with status 11", "calls that it never runs");
    }

    static final class FailedGroup {
        private FailedGroup() {}

        public static void main(String[] arguments) {
            Doubles.inject(Fault.fail("onecclGroupEnd", 11).always());
            Accelerators.XCCL.spawn(2, group -> {
                Tensor in = floats(group, 2);
                Tensor out = floats(group, 2);
                return assertThat(failureOf(() -> group.allToAll(out, in))).hasMessageContaining("onecclGroupEnd");
            });
            printWhyStuck(Accelerators.XCCL);
        }
    }

    @Test
    void workThatFailsOnHcclsOwnStreamIsNotTakenForDone() throws Exception {
        assertThat(child(LostWork.class)).contains("is stuck", "another stream of the context has failed");
    }

    static final class LostWork {
        private LostWork() {}

        public static void main(String[] arguments) {
            Doubles.inject(Fault.loseCollective().always());
            List<CollectiveException> failures = Accelerators.HCCL.spawn(2, group -> {
                Tensor tensor = floats(group, 9);
                return failureOf(() -> group.allReduce(tensor, ReduceOp.SUM));
            });
            assertThat(failures)
                    .allSatisfy(failure -> assertThat(failure).hasMessageContaining("aclrtSynchronizeStream"));
            printWhyStuck(Accelerators.HCCL);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"aclrtStreamAbort", "HcclCommDestroy"})
    void anAscendWhoseAbortFailsStaysStuck(String function) throws Exception {
        assertThat(child(FailedAbort.class, function)).contains("is stuck", function + " failed with status 4");
    }

    static final class FailedAbort {
        private FailedAbort() {}

        public static void main(String[] arguments) {
            Doubles.inject(Fault.fail(arguments[0], 4).always());
            Doubles.inject(Fault.fail("HcclAllReduce", 4));
            Accelerators.HCCL.spawn(1, group -> {
                Tensor tensor = floats(group, 9);
                return failureOf(() -> group.allReduce(tensor, ReduceOp.SUM));
            });
            printWhyStuck(Accelerators.HCCL);
        }
    }

    private static void printWhyStuck(Accelerators vendor) {
        System.out.println(Vendor.whyStuckAfter(FOR_EVER).orElseThrow());
        assertThatThrownBy(() -> vendor.spawn(2, ProcessGroup::rank))
                .hasMessageContainingAll("is stuck", "new process");
        assertThat(Doubles.violations()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"NCCL, false, 1", "RCCL, false, 1", "XCCL, false, 1", "NCCL, true, NaN", "XCCL, true, NaN"})
    void aVendorsMaxDropsANanUnlessTheGroupIsReproducible(Accelerators vendor, boolean reproducible, double expected) {
        assertThat(reduced(vendor, reproducible, DType.FLOAT32, ReduceOp.MAX, Double.NaN, 1))
                .containsOnly(expected);
    }

    /** In FLOAT16 a third is 1365 / 4096, and five times that rounds to 1706 / 1024. The greatest FLOAT16 is 65,504. */
    @Test
    void ncclAveragesByScalingAndTheOthersByDividing() {
        assertThat(reduced(Accelerators.NCCL, false, DType.FLOAT16, ReduceOp.AVG, 5, 0, 0))
                .containsOnly(1706 / 1024.0);
        assertThat(reduced(Accelerators.NCCL, true, DType.FLOAT16, ReduceOp.AVG, 5, 0, 0))
                .containsOnly(1707 / 1024.0);
        assertThat(reduced(Accelerators.XCCL, false, DType.FLOAT16, ReduceOp.AVG, 5, 0, 0))
                .containsOnly(1707 / 1024.0);
        assertThat(reduced(Accelerators.HCCL, false, DType.FLOAT16, ReduceOp.AVG, 40_000, 40_000))
                .containsOnly(Double.POSITIVE_INFINITY);
    }

    private static List<Double> reduced(
            Accelerators vendor, boolean reproducible, DType dtype, ReduceOp op, double... inputs) {
        return vendor.builder()
                .option("reproducible", String.valueOf(reproducible))
                .spawn(inputs.length, group -> {
                    Tensor tensor = tensor(group, dtype, inputs[group.rank()]);
                    group.allReduce(tensor, op);
                    return tensor.toDoubleArray()[0];
                });
    }

    @ParameterizedTest
    @EnumSource(names = {"XCCL", "HCCL"})
    void ranksMayGiveSlicesThatAreAlignedDifferently(Accelerators vendor) {
        List<int[]> results = vendor.spawn(3, group -> {
            Tensor whole = group.allocate(DType.INT8, 8).fill(9);
            Tensor slice = whole.slice(group.rank(), 4).fill(group.rank());
            group.broadcast(slice, 1);
            return whole.toIntArray();
        });
        assertThat(results)
                .containsExactly(new int[] {1, 1, 1, 1, 9, 9, 9, 9}, new int[] {9, 1, 1, 1, 1, 9, 9, 9}, new int[] {
                    9, 9, 1, 1, 1, 1, 9, 9
                });
        assertThat(Doubles.calls(vendor.function("Broadcast"))).isEqualTo(3);
    }

    @Test
    void oneCclsThreadsReduceByAnAllReduceAndSendOddBytes() {
        List<int[]> results = Accelerators.XCCL.spawn(2, group -> {
            Tensor tensor = tensor(group, DType.INT32, 1 + group.rank());
            Tensor bytes = group.allocate(DType.INT8, 3).fill(5 + group.rank());
            group.reduce(tensor, ReduceOp.SUM, 1);
            group.broadcast(bytes, 0);
            return new int[] {tensor.toIntArray()[0], bytes.toIntArray()[2]};
        });
        assertThat(results).containsExactly(new int[] {1, 5}, new int[] {3, 5});
        assertThat(Doubles.calls("onecclAllReduce")).isEqualTo(2);
        assertThat(Doubles.calls("onecclSend")).isOne();
        assertThat(Doubles.calls("onecclReduce") + Doubles.calls("onecclBroadcast"))
                .isZero();
    }

    @Test
    void doctorWarnsOfKnownFaults() throws Exception {
        assertThat(doctor("nccl.version=22501")
                        .without("HSA_NO_SCRATCH_RECLAIM")
                        .succeed())
                .containsSubsequence(
                        "nccl: available",
                        "warning",
                        "hang in an abort",
                        "2.26.2",
                        "rccl: available",
                        "warning",
                        "gfx942",
                        "set HSA_NO_SCRATCH_RECLAIM=1");
        assertThat(doctor("nccl.version=22803").succeed()).containsSubsequence("warning", "network plugin", "2.28.7");
        assertThat(doctor("nccl.version=22602")
                        .with("HSA_NO_SCRATCH_RECLAIM", 1)
                        .succeed())
                .doesNotContain("warning");
    }

    private static Command doctor(String settings) {
        return ChildJvm.of(List.of(Doubles.folder()), Main.class, "doctor").with(Doubles.VARIABLE, settings);
    }

    private static String child(Class<?> main, String... arguments) throws Exception {
        return ChildJvm.of(List.of(Doubles.folder()), main, arguments).succeed();
    }
}
