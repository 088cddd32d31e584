package io.lockstep.examples.input;

import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.not;
import static org.apache.spark.sql.functions.udf;

import io.lockstep.examples.support.UsageException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** The checked rows of a {@link ParquetFile}. */
final class ParquetTable implements Table {
    private final ParquetFile file;
    private final int[] features;
    private final Dataset<Row> placed;
    private final long rowCount;

    ParquetTable(ParquetFile file, @Nullable String labelName, boolean skipMissing) {
        int label = Columns.label(file.names(), labelName);
        this.file = file;
        features = Columns.features(file.kept(), label);
        Column text = label < 0 ? lit("") : plain(file.column(label).cast("string"));
        Dataset<Row> all = file.select(features, List.of(text.as("label")));
        file.checkValues(all, features, skipMissing);
        Column unlabelled = expr("label IS NULL OR label = 'NaN'");
        if (labelName != null && !skipMissing) {
            for (Row row : all.filter(unlabelled).orderBy("file", "index").takeAsList(1)) {
                throw new UsageException(file.cell(row, labelName) + Labels.MISSING);
            }
        }
        placed = skipMissing
                ? all.filter(not(unlabelled.or(expr("exists(features, x -> x IS NULL OR isnan(x))"))))
                : all;
        rowCount = placed.count();
        Input.reportSkipped(skipMissing ? all.count() : rowCount, rowCount);
    }

    private static Column plain(Column label) {
        UDF1<@Nullable String, @Nullable String> plain = text -> text == null ? null : Labels.plain(text);
        return udf(plain, DataTypes.StringType).apply(label);
    }

    @Override
    public long rowCount() {
        return rowCount;
    }

    @Override
    public List<String> names() {
        return IntStream.of(features).mapToObj(file.names()::get).toList();
    }

    @Override
    public double[][] firstRows(int count) {
        return placed.orderBy("file", "index").takeAsList(count).stream()
                .map(row -> row.<Double>getList(0).stream()
                        .mapToDouble(Double::doubleValue)
                        .toArray())
                .toArray(double[][]::new);
    }

    @Override
    public Dataset<Row> rows() {
        return placed.select("features");
    }

    @Override
    public Dataset<Row> labelledRows() {
        return placed.select("features", "label");
    }

    @Override
    public Dataset<Row> numberedRows() {
        return file.numbered(placed);
    }
}
