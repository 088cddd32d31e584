package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.alone;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.tensor;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.testing.Placement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Arithmetic that other libraries have got wrong. Each example runs small and large, on every placement. */
class NumbersTest {
    private static final List<Integer> COUNTS = List.of(1, 67, 70_001);

    static List<Arguments> examples() {
        return List.of(
                example("integer AVG truncates", DType.INT32, ReduceOp.AVG, 2, 1, 2, 4),
                example("integer AVG truncates towards zero", DType.INT32, ReduceOp.AVG, -2, -1, -2, -4),
                example("BOOL SUM is OR, and stores 1", DType.BOOL, ReduceOp.SUM, 1, 1, 0, 1),
                example("BOOL MAX is OR", DType.BOOL, ReduceOp.MAX, 1, 0, 1),
                example("BOOL PRODUCT is AND", DType.BOOL, ReduceOp.PRODUCT, 0, 1, 0),
                example("BOOL MIN is AND", DType.BOOL, ReduceOp.MIN, 0, 1, 0),
                example("BFLOAT16 rounds once", DType.BFLOAT16, ReduceOp.SUM, 260, 256, 1, 1, 1, 1),
                example("FLOAT16 AVG does not overflow", DType.FLOAT16, ReduceOp.AVG, 60_000, 60_000, 60_000),
                example("INT8 wraps", DType.INT8, ReduceOp.SUM, -36, 120, 100),
                example("INT8 wraps as in XLA", DType.INT8, ReduceOp.SUM, -56, 100, 100));
    }

    private static Arguments example(String name, DType dtype, ReduceOp op, double expected, double... valueOfRank) {
        return Arguments.of(Named.of(name, dtype), op, expected, valueOfRank);
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("examples")
    void allReduceGives(DType dtype, ReduceOp op, double expected, double[] valueOfRank) {
        for (Placement placement : Placement.values()) {
            placement.run(valueOfRank.length, group -> {
                for (int count : COUNTS) {
                    Tensor tensor = group.allocate(dtype, count).fill(valueOfRank[group.rank()]);
                    group.allReduce(tensor, op);
                    assertThat(tensor.bytes())
                            .isEqualTo(
                                    group.allocate(dtype, count).fill(expected).bytes());
                }
                return null;
            });
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64"})
    void minAndMaxAreNanWhicheverRankHoldsIt(DType dtype) {
        Placement.INTERLEAVED_HOSTS.run(4, group -> {
            for (ReduceOp op : List.of(ReduceOp.MIN, ReduceOp.MAX)) {
                for (int holder = 0; holder < 4; holder++) {
                    for (int count : List.of(67, 4099)) {
                        double[] values = new double[count];
                        Arrays.fill(values, group.rank() + 1);
                        values[5] = values[count - 1] = group.rank() == holder ? Double.NaN : 1;
                        Tensor tensor = tensor(group, dtype, values);
                        group.allReduce(tensor, op);
                        Arrays.fill(values, op == ReduceOp.MIN ? 1 : 4);
                        values[5] = values[count - 1] = Double.NaN;
                        assertThat(tensor.toDoubleArray()).isEqualTo(values);
                    }
                }
            }
            return null;
        });
    }

    @Test
    void everyFormOfAvgDividesByTheRanks() {
        ProcessGroup.spawn(2, group -> {
            double value = 2 + 2 * group.rank();
            Supplier<Tensor> in = () -> floats(group, 6).fill(value);
            List<Tensor> results = new ArrayList<>(List.of(in.get(), floats(group, 3)));
            group.allReduce(results.get(0), ReduceOp.AVG);
            group.reduceScatter(results.get(1), in.get(), ReduceOp.AVG);
            Tensor reduced = in.get();
            group.reduce(reduced, ReduceOp.AVG, 1);
            assertThat(reduced.toFloatArray()).containsOnly(group.rank() == 1 ? 3 : 2);
            results.addAll(group.functional()
                    .allReduceCoalesced(List.of(in.get(), in.get()), ReduceOp.AVG)
                    .await());
            results.addAll(group.functional()
                    .reduceScatterCoalesced(List.of(in.get(), in.get()), ReduceOp.AVG)
                    .await());
            assertThat(results)
                    .hasSize(6)
                    .allSatisfy(result -> assertThat(result.toFloatArray()).containsOnly(3));
            return null;
        });
    }

    @Test
    void aLoneRankAveragesEveryElement() {
        try (ProcessGroup group = alone()) {
            for (int power = 3; power <= 18; power++) {
                for (int step : List.of(-8, -1, 0, 1, 8)) {
                    Tensor in =
                            group.allocate(DType.BFLOAT16, (1L << power) + step).fill(1.5);
                    Tensor out = group.allocate(DType.BFLOAT16, in.count()).fill(-7);
                    group.reduceScatter(out, in, ReduceOp.AVG);
                    assertThat(out.bytes()).isEqualTo(in.bytes());
                }
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void aSumHasTheSameBitsAtEverySizeAndOffset(Placement placement) {
        float[] valueOfRank = {1e8f, 1, -1e8f, 1};
        String reproducible = String.valueOf(!placement.hostOf(0).equals(placement.hostOf(3)));
        placement.run(4, (rank, builder) -> builder.option("reproducible", reproducible), group -> {
            for (int count : COUNTS) {
                for (int offset : List.of(0, 1, 13)) {
                    Tensor tensor =
                            floats(group, offset + count).slice(offset, count).fill(valueOfRank[group.rank()]);
                    List<Tensor> sums = group.functional()
                            .allReduceCoalesced(List.of(tensor, tensor), ReduceOp.SUM)
                            .await();
                    group.allReduce(tensor, ReduceOp.SUM);
                    assertThat(List.of(tensor, sums.get(0), sums.get(1)))
                            .extracting(Tensor::bytes)
                            .containsOnly(floats(group, count).fill(1).bytes());
                }
            }
            return null;
        });
    }
}
