package io.lockstep.spark.internal.reduce;

import io.lockstep.ReduceOp;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.jspecify.annotations.Nullable;

/** One rank's share of one column's reduction. The first value that is not null fixes the column's length. */
final class ColumnTotal {
    private static final SpecializedGetters ZERO = UnsafeArrayData.fromPrimitiveArray(new double[1]);

    private final ColumnReduction reduction;
    private Accumulator accumulator;
    private long[] counts = new long[0];
    private long rows;

    ColumnTotal(ColumnReduction reduction) {
        this.reduction = reduction;
        this.accumulator = reduction.aggregate.start(0);
    }

    void read(InternalRow row, int ordinal) {
        if (!row.isNullAt(ordinal)) {
            reduction.shape.read(row, ordinal, this);
        }
    }

    /** Begins a row's value, whose elements follow. */
    void begin(int length) {
        if (rows == 0) {
            resize(length);
        } else if (length != counts.length) {
            throw differentLengths(Integer.toString(counts.length), Integer.toString(length));
        }
        rows++;
    }

    void add(int element, SpecializedGetters values, int ordinal) {
        accumulator.add(element, values, ordinal);
        counts[element]++;
    }

    boolean isEmpty() {
        return rows == 0;
    }

    int length() {
        return counts.length;
    }

    /** Gives an empty total its length. */
    void resize(int length) {
        accumulator = reduction.aggregate.start(length);
        counts = new long[length];
    }

    @Nullable
    Object reduce(Exchange exchange) {
        if (reduction.shape == Shape.VECTOR) {
            addSparseZeros();
        }
        long[] allCounts = exchange.reduce(counts, ReduceOp.SUM);
        Accumulator.Results results = accumulator.reduce(exchange);
        @Nullable Object[] elements = new Object[allCounts.length];
        for (int index = 0; index < elements.length; index++) {
            elements[index] = allCounts[index] == 0 ? null : results.get(index, allCounts[index]);
        }
        return reduction.shape.build(elements);
    }

    IllegalArgumentException differentLengths(String one, String other) {
        return new IllegalArgumentException("Column '" + reduction.aggregate.column() + "' has values of different"
                + " lengths, " + one + " and " + other + ": reducing element by element needs one length, so pad or"
                + " filter them first");
    }

    // What a sparse vector leaves out is zero, not null. Under every op, one zero does what any number of them would.
    private void addSparseZeros() {
        for (int element = 0; element < counts.length; element++) {
            if (counts[element] < rows) {
                accumulator.add(element, ZERO, 0);
            }
        }
        Arrays.fill(counts, rows);
    }
}
