package io.lockstep.spark.internal.reduce;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** A rank's rows folded column by column, with lengths on which all ranks agree. */
public final class Totals {
    private static final long NO_VALUE = Long.MIN_VALUE;

    private final ColumnTotal[] columns;
    private final boolean[] allNull;

    private Totals(List<ColumnReduction> reductions) {
        columns = reductions.stream().map(ColumnTotal::new).toArray(ColumnTotal[]::new);
        allNull = new boolean[columns.length];
    }

    /** Reads all the rows, in which the columns are the fields from {@code firstField} on. */
    public static Totals of(
            ProcessGroup group, List<ColumnReduction> reductions, int firstField, Iterator<InternalRow> rows) {
        Totals totals = new Totals(reductions);
        rows.forEachRemaining(row -> totals.read(row, firstField));
        totals.agreeOnLengths(group);
        return totals;
    }

    public int length(int column) {
        return columns[column].length();
    }

    /** Reduces a column across the ranks, and returns what this rank keeps of it in Spark's internal form. */
    public @Nullable Object reduce(int column, Exchange exchange) {
        return allNull[column] ? null : columns[column].reduce(exchange);
    }

    private void read(InternalRow row, int firstField) {
        for (int column = 0; column < columns.length; column++) {
            columns[column].read(row, firstField + column);
        }
    }

    /** One MAX finds each column's longest and, negated, its shortest length, each with a rank in its low half. */
    private void agreeOnLengths(ProcessGroup group) {
        long[] extremes = new long[2 * columns.length];
        Arrays.fill(extremes, NO_VALUE);
        for (int column = 0; column < columns.length; column++) {
            if (!columns[column].isEmpty()) {
                extremes[2 * column] = ((long) length(column) << Integer.SIZE) | group.rank();
                extremes[2 * column + 1] = -extremes[2 * column];
            }
        }
        group.allReduce(extremes, ReduceOp.MAX);
        for (int column = 0; column < columns.length; column++) {
            long longest = extremes[2 * column];
            long shortest = -extremes[2 * column + 1];
            if (longest == NO_VALUE) {
                allNull[column] = true;
            } else if (lengthOf(shortest) != lengthOf(longest)) {
                throw columns[column].differentLengths(describe(shortest), describe(longest));
            } else if (columns[column].isEmpty()) {
                columns[column].resize(lengthOf(longest));
            }
        }
    }

    private static int lengthOf(long lengthAndRank) {
        return (int) (lengthAndRank >> Integer.SIZE);
    }

    private static String describe(long lengthAndRank) {
        return lengthOf(lengthAndRank) + " on rank " + (int) lengthAndRank;
    }
}
