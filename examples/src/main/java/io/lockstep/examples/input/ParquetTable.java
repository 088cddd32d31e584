package io.lockstep.examples.input;

import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import io.lockstep.examples.support.Cluster;
import io.lockstep.examples.support.Launcher;
import io.lockstep.examples.support.UsageException;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;

/** A Parquet file, or a folder of them in the order of their names. The executors read it. */
final class ParquetTable implements Table {
    // Spark orders partitions by size, so each row carries its place: the columns are features, file and row.
    private final Dataset<Row> placed;
    private final int width;
    private final long rowCount;

    private ParquetTable(Dataset<Row> placed, int width) {
        this.placed = placed;
        this.width = width;
        this.rowCount = placed.count();
    }

    static ParquetTable open(Path path, List<String> excluded, Cluster cluster) throws IOException {
        Dataset<Row> file = load(path, cluster);
        StructField[] fields = file.schema().fields();
        List<StructField> kept = Arrays.stream(Columns.kept(List.of(file.columns()), excluded))
                .mapToObj(column -> fields[column])
                .toList();
        Column place = file.metadataColumn("_metadata");
        Dataset<Row> placed = file.select(
                array(kept.stream().map(ParquetTable::asDouble).toArray(Column[]::new))
                        .as("features"),
                place.getField("file_path").as("file"),
                place.getField("row_index").as("row"));
        checkValues(placed, kept, Files.isDirectory(path));
        ParquetTable table = new ParquetTable(placed, kept.size());
        if (table.rowCount == 0) {
            throw new UsageException("there are no rows: add some");
        }
        return table;
    }

    private static Dataset<Row> load(Path path, Cluster cluster) throws IOException {
        if (Files.isDirectory(path)) {
            try (Stream<Path> files = Files.walk(path.toRealPath())) {
                if (files.noneMatch(file -> file.toString().matches("(?is).*\\.(parquet|parq|pq)"))) {
                    throw new UsageException("this folder has no Parquet files: give CSV as a single file");
                }
            }
        }
        SparkSession spark = cluster.spark();
        // Spark takes a path for a glob.
        String literal = path.toRealPath().toString().replaceAll("[\\\\*?\\[\\]{}]", "\\\\$0");
        try {
            // Without merging, a column that only some files have could go unnoticed.
            return spark.read().option("mergeSchema", true).parquet("file:" + literal);
        } catch (Exception e) {
            throw new UsageException("cannot read it as Parquet: " + Launcher.summary(e), e);
        }
    }

    private static Column asDouble(StructField field) {
        if (!(field.dataType() instanceof NumericType)) {
            throw new UsageException("column " + Columns.quote(field.name()) + " has the type "
                    + field.dataType().simpleString() + ": convert it to numbers, or "
                    + Columns.excludeAdvice(field.name()));
        }
        return col("`" + field.name().replace("`", "``") + "`").cast("double");
    }

    private static void checkValues(Dataset<Row> placed, List<StructField> columns, boolean folder) {
        // To Spark, NaN is greater than infinity.
        Column bad = expr("exists(features, x -> x IS NULL OR abs(x) >= double('infinity'))");
        for (Row row : placed.filter(bad).orderBy("file", "row").takeAsList(1)) {
            List<Double> values = row.getList(0);
            int column = 0;
            while (values.get(column) != null && Double.isFinite(values.get(column))) {
                column++;
            }
            String name = columns.get(column).name();
            String file = folder ? " of " + URI.create(row.getString(1)).getPath() : "";
            throw new UsageException("row " + (row.getLong(2) + 1) + file + ", column " + Columns.quote(name) + ": "
                    + values.get(column) + " is not a finite number: correct it, delete the row, or "
                    + Columns.excludeAdvice(name));
        }
    }

    @Override
    public long rowCount() {
        return rowCount;
    }

    @Override
    public int width() {
        return width;
    }

    @Override
    public double[][] firstRows(int count) {
        return placed.orderBy("file", "row").takeAsList(count).stream()
                .map(row -> row.<Double>getList(0).stream()
                        .mapToDouble(Double::doubleValue)
                        .toArray())
                .toArray(double[][]::new);
    }

    @Override
    public Dataset<Row> rows() {
        return placed.select("features");
    }
}
