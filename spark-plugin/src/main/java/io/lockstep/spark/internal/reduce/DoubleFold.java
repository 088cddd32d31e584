package io.lockstep.spark.internal.reduce;

import io.lockstep.ReduceOp;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;

/** SUM, AVG and PRODUCT where Spark computes them in doubles. */
final class DoubleFold implements Accumulator {
    private final ElementType type;
    private final ReduceOp op;
    private final double[] totals;

    DoubleFold(ElementType type, ReduceOp op, int length) {
        this.type = type;
        this.op = op;
        this.totals = new double[length];
        Arrays.fill(totals, op == ReduceOp.PRODUCT ? 1 : 0);
    }

    @Override
    public void add(int element, SpecializedGetters values, int ordinal) {
        double value = type.readDouble(values, ordinal);
        totals[element] = op == ReduceOp.PRODUCT ? totals[element] * value : totals[element] + value;
    }

    @Override
    public Results reduce(Exchange exchange) {
        // The group's own AVG would divide by the ranks, not by the rows.
        double[] reduced = exchange.reduce(totals, op == ReduceOp.PRODUCT ? ReduceOp.PRODUCT : ReduceOp.SUM);
        return (index, count) -> op == ReduceOp.AVG ? reduced[index] / count : reduced[index];
    }
}
