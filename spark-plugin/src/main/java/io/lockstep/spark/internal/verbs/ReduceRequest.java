package io.lockstep.spark.internal.verbs;

import io.lockstep.ReduceOp;
import io.lockstep.spark.internal.reduce.ColumnReduction;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** A reduction as the user wrote it, before its column is resolved. */
public record ReduceRequest(
        ReduceOp op, String column, @Nullable String alias) {
    ColumnReduction resolve(Source source) {
        StructField field = Columns.resolve(source.frame(), column);
        boolean ansi = source.spark().sessionState().conf().ansiEnabled();
        return ColumnReduction.of(op, column, field.dataType(), alias == null ? field.name() : alias, ansi);
    }
}
