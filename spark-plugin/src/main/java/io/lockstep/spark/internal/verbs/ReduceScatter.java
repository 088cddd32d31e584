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
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Gives every rank one row: its rank, and its slice of a reduced array or vector with that slice's offset. */
public record ReduceScatter(ColumnReduction reduction, StructType output) implements RankBody {
    private static final StructField OFFSET = DataTypes.createStructField("offset", DataTypes.LongType, false);

    public static Dataset<Row> plan(Source source, ReduceRequest request) {
        ColumnReduction reduction =
                ReduceRequest.resolve(source, List.of(request)).get(0);
        if (reduction.isScalar()) {
            throw new IllegalArgumentException("Cannot scatter column '" + request.column()
                    + "', which holds single values: use an array or vector column, or allReduce");
        }
        StructType output = new StructType().add(Columns.rank(source.rankColumn()));
        output = Columns.append(source.spark(), output, OFFSET);
        output = Columns.append(source.spark(), output, reduction.result());
        return source.plan(
                source.select(List.of(Columns.named(source.frame(), request.column()))),
                new ReduceScatter(reduction, output),
                output);
    }

    @Override
    public Iterator<UnsafeRow> run(ProcessGroup group, Iterator<InternalRow> rows) {
        Totals totals = Totals.of(group, List.of(reduction), 0, rows);
        Exchange slice = Exchange.scattered(group, totals.length(0));
        return OneRow.of(output, new @Nullable Object[] {group.rank(), (long) slice.offset(), totals.reduce(0, slice)});
    }
}
