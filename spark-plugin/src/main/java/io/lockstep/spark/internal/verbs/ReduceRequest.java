package io.lockstep.spark.internal.verbs;

import io.lockstep.ReduceOp;
import io.lockstep.spark.internal.reduce.ColumnReduction;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** A reduction as the user wrote it, before its column is resolved. */
public record ReduceRequest(
        ReduceOp op, String column, @Nullable String alias) {
    static void requireAny(String verb, List<ReduceRequest> requests, Source source) {
        if (requests.isEmpty()) {
            throw new IllegalArgumentException(verb + " was given no column: name at least one of "
                    + List.of(source.frame().columns()));
        }
    }

    ColumnReduction resolve(Source source) {
        return resolve(source, "");
    }

    /** For a result that stands beside its column, and so cannot have the same name. */
    ColumnReduction resolveBesideInput(Source source) {
        return resolve(source, "_" + op.name().toLowerCase(Locale.ROOT));
    }

    private ColumnReduction resolve(Source source, String suffix) {
        StructField field = Columns.resolve(source.frame(), column);
        boolean ansi = source.spark().sessionState().conf().ansiEnabled();
        return ColumnReduction.of(op, column, field.dataType(), alias == null ? field.name() + suffix : alias, ansi);
    }
}
