package io.lockstep.spark.internal.verbs;

import io.lockstep.spark.internal.stage.Router;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.IntegralType;

/** Sends each row to the rank in its field {@code ordinal}, a long. */
record ColumnRouter(String column, int ordinal, int ranks) implements Router {
    static void checkType(String column, DataType type) {
        if (!(type instanceof IntegralType)) {
            throw new IllegalArgumentException("Column '" + column + "' cannot name ranks, since it has type "
                    + type.simpleString() + ": cast it to an integer type");
        }
    }

    @Override
    public int rankOf(InternalRow row, int partition, long position) {
        return rankOf(row);
    }

    int rankOf(InternalRow row) {
        if (row.isNullAt(ordinal)) {
            throw invalid("null");
        }
        long rank = row.getLong(ordinal);
        if (rank < 0 || rank >= ranks) {
            throw invalid(Long.toString(rank));
        }
        return (int) rank;
    }

    private IllegalArgumentException invalid(String value) {
        return new IllegalArgumentException("Column '" + column + "' holds " + value + ", which is not one of the "
                + ranks + " ranks: give every row a value from 0 to " + (ranks - 1) + ", as pmod does");
    }
}
