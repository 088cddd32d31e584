package io.lockstep;

import static io.lockstep.testing.Fixtures.alone;
import static io.lockstep.testing.Fixtures.longs;
import static io.lockstep.testing.Fixtures.tensor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TensorTest {
    @AutoClose
    private final ProcessGroup group = alone();

    @ParameterizedTest
    @EnumSource(names = "BOOL", mode = EnumSource.Mode.EXCLUDE)
    void everyTypeTakesAndGivesEveryArray(DType dtype) {
        Tensor tensor = group.allocate(dtype, 3);
        assertThat(tensor.toDoubleArray()).containsExactly(0, 0, 0);
        assertThat(tensor.copyFrom(new double[] {1, 2, 100}).toFloatArray()).containsExactly(1, 2, 100);
        assertThat(tensor.copyFrom(new float[] {3, 4, 101}).toLongArray()).containsExactly(3, 4, 101);
        assertThat(tensor.copyFrom(new long[] {5, 6, 102}).toIntArray()).containsExactly(5, 6, 102);
        assertThat(tensor.copyFrom(new int[] {7, 8, 103}).toByteArray()).containsExactly(7, 8, 103);
        assertThat(tensor.copyFrom(new byte[] {9, 10, 104}).toDoubleArray()).containsExactly(9, 10, 104);
        assertThat(tensor.fill(11).toIntArray()).containsExactly(11, 11, 11);
        assertThat(group.allocate(DType.INT16, 3).copyFrom(tensor).toIntArray()).containsExactly(11, 11, 11);
    }

    @ParameterizedTest
    @CsvSource({
        "BOOL, 0.25, 1",
        "BOOL, NaN, 1",
        "INT8, 200, -56",
        "UINT8, 200, 200",
        "UINT8, -1, 255",
        "INT32, -2.9, -2",
        "FLOAT16, 65519.9, 65504",
        "FLOAT16, 65520, Infinity",
        "FLOAT16, 2049, 2048",
        "FLOAT16, 2051, 2052",
        "FLOAT16, 2049.0000001, 2050",
        "FLOAT16, 0x1.8p-24, 0x1p-23",
        "FLOAT16, -0x1p-25, -0.0",
        "FLOAT16, NaN, NaN",
        "BFLOAT16, 257, 256",
        "BFLOAT16, 257.0000001, 258",
        "BFLOAT16, -1e39, -Infinity",
        "BFLOAT16, 0x1p-133, 0x1p-133"
    })
    void convertsAsACastDoes(DType dtype, double given, double held) {
        assertThat(tensor(group, dtype, given).toDoubleArray()).isEqualTo(new double[] {held});
    }

    @Test
    void longsNeverPassThroughADouble() {
        Tensor exact = longs(group, Long.MAX_VALUE - 1, (257L << 52) + 1);
        assertThat(exact.toLongArray()).containsExactly(Long.MAX_VALUE - 1, (257L << 52) + 1);
        assertThat(group.allocate(DType.BFLOAT16, 2).copyFrom(exact).toDoubleArray())
                .containsExactly(0x1p63, 258 * 0x1p52);
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "BFLOAT16"})
    void everyHalfSurvivesATripThroughDouble(DType dtype) {
        Tensor bits = group.allocate(DType.INT16, 65_536)
                .copyFrom(IntStream.range(0, 65_536).toArray());
        double[] values = Tensor.wrap(bits.bytes(), dtype).toDoubleArray();
        int[] back =
                Tensor.wrap(tensor(group, dtype, values).bytes(), DType.INT16).toIntArray();
        assertThat(IntStream.range(0, 65_536).filter(i -> !Double.isNaN(values[i]) && back[i] != (short) i))
                .isEmpty();
    }

    @Test
    void copiesSpanSeveralChunks() {
        int[] values = IntStream.range(0, 1_200_001).toArray();
        Tensor wide = group.allocate(DType.FLOAT64, values.length).copyFrom(values);
        assertThat(group.allocate(DType.INT32, values.length).copyFrom(wide).toIntArray())
                .isEqualTo(values);
    }

    @Test
    void viewsShareMemory() {
        Tensor whole = longs(group, 1, 2, 3, 4, 5);
        List<Tensor> parts = whole.split(2, 0, 3);
        parts.get(2).slice(1, 1).fill(9);
        parts.get(0).bytes().putLong(0, 7);
        assertThat(whole.toLongArray()).containsExactly(7, 2, 3, 9, 5);
        assertThat(parts.get(2).address()).isEqualTo(whole.address() + 16);
    }

    @Test
    void wrapsABufferFromItsPositionAndAnAddress() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(20).order(ByteOrder.nativeOrder());
        Tensor wrapped = Tensor.wrap(buffer.position(3).limit(11), DType.INT32).copyFrom(new int[] {5, 6});
        assertThat(buffer.getInt(7)).isEqualTo(6);
        assertThat(Tensor.wrap(Device.CPU, wrapped.address(), DType.INT32, 2).toIntArray())
                .containsExactly(5, 6);
    }

    @Test
    void refusesBadShapesWithTheirValues() {
        Tensor five = group.allocate(DType.INT32, 5);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> five.copyFrom(new int[4]))
                .withMessageContaining("4 values and a tensor of 5");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> five.slice(2, Long.MAX_VALUE))
                .withMessageContaining("from index 2 of a tensor of 5");
        assertThatIllegalArgumentException().isThrownBy(() -> five.split(2, 2)).withMessageContaining("[2, 2]");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> five.slice(0, 3).copyFrom(five.slice(1, 3)))
                .withMessageContaining("overlap");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> group.allocate(DType.INT64, -1))
                .withMessageContaining("count -1");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> group.allocate(DType.INT8, 1L << 50))
                .withMessageContaining("1125899906842624 bytes: this machine has only");
    }

    @Test
    void refusesBuffersThatItCannotWriteInPlace() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Tensor.wrap(ByteBuffer.allocate(8), DType.INT8))
                .withMessageContaining("heap buffer");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Tensor.wrap(ByteBuffer.allocateDirect(8).asReadOnlyBuffer(), DType.INT8))
                .withMessageContaining("read-only");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Tensor.wrap(ByteBuffer.allocateDirect(7), DType.INT32))
                .withMessageContaining("7 bytes as INT32");
    }

    @Test
    void closingEndsATensorAndItsViewsButClosingAViewDoesNot() {
        Tensor whole = longs(group, 1, 2);
        whole.slice(0, 1).close();
        Tensor view = whole.slice(1, 1);
        assertThat(view.toLongArray()).containsExactly(2);
        whole.close();
        whole.close();
        assertThatIllegalStateException().isThrownBy(view::toLongArray).withMessageContaining("closed");
        assertThatIllegalStateException().isThrownBy(whole::address).withMessageContaining("closed");
    }

    @Test
    void aBufferOutlivesItsTensorAndItsGroup() {
        Tensor tensor = group.allocate(DType.INT64, 100_000).fill(7);
        LongBuffer view = tensor.bytes().asLongBuffer();
        tensor.close();
        System.gc();
        group.allocate(DType.INT64, 100_000).fill(8);
        group.close();
        assertThat(view.get(99_999)).isEqualTo(7);
    }

    @Test
    void memoryReturnsToThePoolOnceItsBufferIsUnreachable() {
        Tensor tensor = group.allocate(DType.INT8, 4096);
        long address = tensor.address();
        tensor.bytes().put(0, (byte) 1);
        tensor.close();
        await().until(() -> {
            System.gc();
            return group.allocate(DType.INT8, 4096).address() == address;
        });
    }
}
