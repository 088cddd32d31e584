package io.lockstep.spark.internal.move;

import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;

/** Gives a schema's fields, which come first in a row, in Spark's binary form. A result lasts until the next one. */
public final class ToUnsafe implements Function<InternalRow, UnsafeRow> {
    private final UnsafeProjection projection;
    private final int width;

    public ToUnsafe(StructType schema) {
        this.projection = UnsafeProjection.create(schema);
        this.width = schema.length();
    }

    @Override
    public UnsafeRow apply(InternalRow row) {
        return row instanceof UnsafeRow unsafe && row.numFields() == width ? unsafe : projection.apply(row);
    }
}
