package io.lockstep.spark.internal.verbs;

import io.lockstep.ProcessGroup;
import io.lockstep.spark.internal.reduce.ColumnReduction;
import io.lockstep.spark.internal.reduce.Exchange;
import io.lockstep.spark.internal.reduce.Totals;
import io.lockstep.spark.internal.stage.RankBody;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Gives every rank one row: its rank, and each column reduced over all rows. */
public record AllReduce(List<ColumnReduction> reductions, StructType output) implements RankBody {
    public static Dataset<Row> plan(Source source, List<ReduceRequest> requests) {
        ReduceRequest.requireAny("allReduce", requests, source);
        List<ColumnReduction> reductions = ReduceRequest.resolve(source, requests);
        StructType output = new StructType().add(Columns.rank(source.rankColumn()));
        for (ColumnReduction reduction : reductions) {
            output = Columns.append(source.spark(), output, reduction.result());
        }
        return source.plan(
                source.select(ReduceRequest.columns(source, requests)), new AllReduce(reductions, output), output);
    }

    @Override
    public Iterator<UnsafeRow> run(ProcessGroup group, Iterator<InternalRow> rows) {
        Totals totals = Totals.of(group, reductions, 0, rows);
        @Nullable Object[] values = new Object[output.length()];
        values[0] = group.rank();
        for (int column = 0; column < reductions.size(); column++) {
            values[column + 1] = totals.reduce(column, Exchange.whole(group, totals.length(column)));
        }
        return OneRow.of(output, values);
    }
}
