package io.lockstep.vendors;

import static io.lockstep.testing.Fixtures.tensor;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.DType;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Fault;
import io.lockstep.testing.OverDoubles;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The reductions that a vendor lacks, and that Lockstep's kernels keep on the device. */
@ExtendWith(OverDoubles.class)
class KernelReductionsTest {
    private static final List<String> COPIES = List.of(
            "cuMemcpyDtoHAsync_v2",
            "cuMemcpyHtoDAsync_v2",
            "hipMemcpyAsync",
            "lockstep_sycl_copy",
            "aclrtMemcpyAsync",
            "aclrtMemcpy");

    // Three ranks' values. Truth goes by any byte but zero, and the last column's bytes sum to 256.
    private static final double[][] TRUTHS = {{0, 2, 1, 0, 128}, {0, 0, 4, 9, 127}, {0, 0, 8, 255, 1}};
    private static final double[][] SHORTS = {{30_000, -7, 300}, {30_000, 0, 300}, {1, -1, -2}};
    private static final double[][] BYTES = {{200, 1}, {100, 255}, {2, 2}};
    private static final double[][] REALS = {{3, -12}, {6, 0}, {12, 3}};

    @ParameterizedTest
    @EnumSource
    void noByteGoesThroughTheHost(Accelerators vendor) {
        assertOnDevice(vendor, DType.BOOL, ReduceOp.SUM, TRUTHS, 0, 1, 1, 1, 1);
        assertOnDevice(vendor, DType.BOOL, ReduceOp.MIN, TRUTHS, 0, 0, 1, 0, 1);
        assertOnDevice(vendor, DType.BOOL, ReduceOp.BXOR, TRUTHS, 0, 1, 1, 0, 1);
        assertOnDevice(vendor, DType.INT16, ReduceOp.SUM, SHORTS, 60_001 - 65_536, -8, 598);
        assertOnDevice(vendor, DType.INT16, ReduceOp.PRODUCT, SHORTS, (short) 900_000_000, 0, (short) -180_000);
        assertOnDevice(vendor, DType.UINT8, ReduceOp.SUM, BYTES, 302 - 256, 2);
        assertOnDevice(vendor, DType.UINT8, ReduceOp.MAX, BYTES, 200, 255);
        for (DType dtype : List.of(DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32)) {
            assertOnDevice(vendor, dtype, ReduceOp.AVG, REALS, 7, -3);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"NCCL", "RCCL", "XCCL"})
    void anIntegersAverageWrapsAndThenTruncates(Accelerators vendor) {
        assertOnDevice(vendor, DType.INT16, ReduceOp.AVG, SHORTS, -1845, -2, 199);
        assertOnDevice(vendor, DType.UINT8, ReduceOp.AVG, BYTES, 15, 0);
        assertOnDevice(vendor, DType.INT64, ReduceOp.AVG, SHORTS, 20_000, -2, 199);
    }

    @Test
    void ascendTakesALongTensorInPieces() {
        int count = (1 << 24) + 3;
        List<float[]> ends = Accelerators.HCCL.spawn(2, group -> {
            Tensor tensor = group.allocate(DType.FLOAT32, count);
            Tensor end = tensor.slice(count - 5, 5).fill(2 + group.rank());
            Doubles.clearCalls();
            group.allReduce(tensor, ReduceOp.AVG);
            return end.toFloatArray();
        });
        assertThat(ends).allSatisfy(end -> assertThat(end).containsOnly(2.5f));
        assertThat(Doubles.calls("aclnnInplaceDivs")).isEqualTo(4);
    }

    /** A process keeps the kernels that it has loaded, so this needs a new one. */
    @ParameterizedTest
    @CsvSource({
        "NCCL, cuModuleLoadData",
        "RCCL, hiprtcCompileProgram",
        "XCCL, lockstep_sycl_load_kernels",
        "HCCL, aclnnCastGetWorkspaceSize"
    })
    void allRanksUseTheHostIfOneHasNoKernels(Accelerators vendor, String function) throws Exception {
        String output = ChildJvm.of(List.of(Doubles.folder()), WithoutKernels.class, vendor.name())
                .with(Doubles.VARIABLE, Fault.fail(function, 1).onDevice(1).always())
                .succeed();
        assertThat(output).containsOnlyOnce("reduces on the host").doesNotContain(function);
    }

    static final class WithoutKernels {
        private WithoutKernels() {}

        public static void main(String[] arguments) {
            Accelerators vendor = Accelerators.valueOf(arguments[0]);
            assertThat(copiesOf(vendor, DType.BOOL, ReduceOp.SUM, TRUTHS, 0, 1, 1, 1, 1))
                    .isPositive();
            assertThat(copiesOf(
                            vendor, DType.INT16, ReduceOp.PRODUCT, SHORTS, (short) 900_000_000, 0, (short) -180_000))
                    .isPositive();
            assertThat(Doubles.calls(vendor.function("AllReduce"))).isZero();
            assertThat(Doubles.violations()).isEmpty();
        }
    }

    private static void assertOnDevice(
            Accelerators vendor, DType dtype, ReduceOp op, double[][] inputs, double... expected) {
        assertThat(copiesOf(vendor, dtype, op, inputs, expected))
                .as("copies for %s of %s", op, dtype)
                .isZero();
        assertThat(Doubles.calls(vendor.function("AllReduce"))).isEqualTo(inputs.length);
    }

    /** Checks an allReduce, and returns how many copies of any kind the ranks made during it. */
    private static long copiesOf(Accelerators vendor, DType dtype, ReduceOp op, double[][] inputs, double... expected) {
        AtomicLong copies = new AtomicLong();
        CyclicBarrier start = new CyclicBarrier(inputs.length, Doubles::clearCalls);
        CyclicBarrier end = new CyclicBarrier(
                inputs.length,
                () -> copies.set(COPIES.stream().mapToLong(Doubles::calls).sum()));
        List<double[]> results = vendor.spawn(inputs.length, group -> {
            // BOOL goes in and out as bytes, which no conversion tidies.
            Tensor stored = tensor(group, dtype == DType.BOOL ? DType.UINT8 : dtype, inputs[group.rank()]);
            Tensor tensor = Tensor.wrap(group.device(), stored.address(), dtype, stored.count());
            start.await();
            group.allReduce(tensor, op);
            end.await();
            return stored.toDoubleArray();
        });
        assertThat(results)
                .as("%s of %s", op, dtype)
                .allSatisfy(result -> assertThat(result).containsExactly(expected));
        return copies.get();
    }
}
