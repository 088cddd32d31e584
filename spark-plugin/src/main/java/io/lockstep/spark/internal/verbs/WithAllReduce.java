package io.lockstep.spark.internal.verbs;

import io.lockstep.ProcessGroup;
import io.lockstep.spark.internal.move.HeldRows;
import io.lockstep.spark.internal.move.RowReader;
import io.lockstep.spark.internal.reduce.ColumnReduction;
import io.lockstep.spark.internal.reduce.Exchange;
import io.lockstep.spark.internal.reduce.Totals;
import io.lockstep.spark.internal.stage.Iterators;
import io.lockstep.spark.internal.stage.RankBody;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Holds each rank's rows while it reduces them, and then adds the results to each. An input row is the schema's fields,
 * and then one field for each reduction.
 */
public record WithAllReduce(List<ColumnReduction> reductions, StructType schema, StructType output)
        implements RankBody {
    public static Dataset<Row> plan(Source source, List<ReduceRequest> requests) {
        ReduceRequest.requireAny("withAllReduce", requests, source);
        StructType schema = source.frame().schema();
        StructType output = schema;
        List<Column> columns = new ArrayList<>(List.of(functions.col("*")));
        List<ColumnReduction> reductions = ReduceRequest.resolveBesideInput(source, requests);
        columns.addAll(ReduceRequest.columns(source, requests));
        for (ColumnReduction reduction : reductions) {
            output = Columns.append(source.spark(), output, reduction.result());
        }
        return source.planRows(source.select(columns), new WithAllReduce(reductions, schema, output), output);
    }

    @Override
    public Iterator<UnsafeRow> run(ProcessGroup group, Iterator<InternalRow> rows) {
        HeldRows held = new HeldRows(schema);
        Totals totals = Totals.of(group, reductions, schema.length(), Iterators.map(rows, row -> {
            held.add(row);
            return row;
        }));
        @Nullable Object[] values = new Object[reductions.size()];
        for (int column = 0; column < values.length; column++) {
            values[column] = totals.reduce(column, Exchange.whole(group, totals.length(column)));
        }
        // In binary form, an array is copied into each row at once rather than element by element.
        StructType added =
                new StructType(reductions.stream().map(ColumnReduction::result).toArray(StructField[]::new));
        InternalRow results = OneRow.of(added, values).next();
        UnsafeProjection projection = UnsafeProjection.create(output);
        JoinedRow joined = new JoinedRow();
        return Iterators.map(
                new RowReader(held.bytes(), schema.length()), row -> projection.apply(joined.apply(row, results)));
    }
}
