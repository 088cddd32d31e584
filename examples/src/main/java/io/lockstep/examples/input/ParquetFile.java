package io.lockstep.examples.input;

import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import io.lockstep.examples.support.Cluster;
import io.lockstep.examples.support.Launcher;
import io.lockstep.examples.support.UsageException;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A Parquet file, or a folder of them in the order of their names. The executors read it. */
final class ParquetFile {
    private final Dataset<Row> file;
    private final boolean folder;
    private final int[] kept;

    private ParquetFile(Dataset<Row> file, boolean folder, List<String> excluded) {
        this.file = file;
        this.folder = folder;
        this.kept = Columns.kept(names(), excluded);
    }

    static ParquetFile open(Path path, List<String> excluded, Cluster cluster) throws IOException {
        return new ParquetFile(load(path, cluster), Files.isDirectory(path), excluded);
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

    List<String> names() {
        return List.of(file.columns());
    }

    /** Returns the positions of the columns that are not excluded. */
    int[] kept() {
        return kept.clone();
    }

    boolean isNumeric(int position) {
        return file.schema().fields()[position].dataType() instanceof NumericType;
    }

    Column column(int position) {
        return col("`" + names().get(position).replace("`", "``") + "`");
    }

    /**
     * Returns {@code features}, the other columns, and each row's place as {@code file} and {@code index}, since Spark
     * orders partitions by size.
     */
    Dataset<Row> select(int[] features, List<Column> others) {
        List<Column> columns = new ArrayList<>(others);
        columns.add(
                0,
                array(IntStream.of(features).mapToObj(this::asDouble).toArray(Column[]::new))
                        .as("features"));
        Column place = file.metadataColumn("_metadata");
        columns.add(place.getField("file_path").as("file"));
        columns.add(place.getField("row_index").as("index"));
        return file.select(columns.toArray(Column[]::new));
    }

    private Column asDouble(int position) {
        if (!isNumeric(position)) {
            StructField field = file.schema().fields()[position];
            throw new UsageException("column " + Columns.quote(field.name()) + " has the type "
                    + field.dataType().simpleString() + ": convert it to numbers, or "
                    + Columns.excludeAdvice(field.name()));
        }
        return column(position).cast("double");
    }

    /** Refuses the first infinite value of a selection, or the first null or NaN unless those may be there. */
    void checkValues(Dataset<Row> placed, int[] features, boolean missingAllowed) {
        // To Spark, NaN is greater than infinity.
        String test = missingAllowed ? "abs(x) = double('infinity')" : "x IS NULL OR abs(x) >= double('infinity')";
        Dataset<Row> faults =
                placed.withColumn("at", expr("array_position(transform(features, x -> " + test + "), true)"));
        for (Row row : faults.filter("at > 0").orderBy("file", "index").takeAsList(1)) {
            int at = row.<Long>getAs("at").intValue() - 1;
            String name = names().get(features[at]);
            Double value = row.<Double>getList(0).get(at);
            String problem = value == null || value.isNaN()
                    ? " is a missing value: fill it in, add --skip-missing, or "
                    : " is not a finite number: correct it, delete the row, or ";
            throw new UsageException(cell(row, name) + ": " + value + problem + Columns.excludeAdvice(name));
        }
    }

    String cell(Row placed, String column) {
        String where = folder ? " of " + URI.create(placed.getAs("file")).getPath() : "";
        return "row " + (placed.<Long>getAs("index") + 1) + where + ", column " + Columns.quote(column);
    }

    /** Replaces the place in a selection with {@code row}, which counts from 1 through all files. */
    Dataset<Row> numbered(Dataset<Row> placed) {
        Column path = file.metadataColumn("_metadata").getField("file_path");
        List<Row> starts = new ArrayList<>();
        long start = 1;
        for (Row size : file.select(path.as("file"))
                .groupBy("file")
                .count()
                .orderBy("file")
                .collectAsList()) {
            starts.add(RowFactory.create(size.getString(0), start));
            start += size.getLong(1);
        }
        Dataset<Row> lookup =
                file.sparkSession().createDataFrame(starts, StructType.fromDDL("name string, start long"));
        return placed.join(broadcast(lookup), col("file").equalTo(col("name")))
                .withColumn("row", col("start").plus(col("index")))
                .drop("file", "index", "name", "start");
    }
}
