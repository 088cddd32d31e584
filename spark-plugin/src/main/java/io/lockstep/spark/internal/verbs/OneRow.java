package io.lockstep.spark.internal.verbs;

import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** The output of a verb that gives each rank a single row. */
final class OneRow {
    private OneRow() {}

    static Iterator<UnsafeRow> of(StructType schema, @Nullable Object[] values) {
        return List.of(UnsafeProjection.create(schema).apply(new GenericInternalRow(values)))
                .iterator();
    }
}
