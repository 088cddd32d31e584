package io.lockstep.spark.testing;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/** Builds and reads DataFrames partition by partition. */
public final class Frames {
    private Frames() {}

    public static Dataset<Row> of(SparkSession spark, StructType schema, List<List<Row>> partitions) {
        return spark.createDataFrame(
                JavaSparkContext.fromSparkContext(spark.sparkContext())
                        .parallelize(partitions, partitions.size())
                        .flatMap(List::iterator),
                schema);
    }

    /** Returns a DataFrame of one column, {@code x}, with these values in each partition. */
    public static Dataset<Row> column(SparkSession spark, DataType type, List<?>... partitions) {
        List<List<Row>> rows = Arrays.stream(partitions)
                .map(values -> values.stream()
                        .map(value -> RowFactory.create(new Object[] {value}))
                        .toList())
                .toList();
        return of(spark, new StructType().add("x", type), rows);
    }

    public static <T> List<List<T>> partitions(Dataset<T> dataset) {
        return dataset.toJavaRDD()
                .glom()
                .map(rows -> (List<T>) new ArrayList<>(rows))
                .collect();
    }

    /** Returns the first column's values in each partition. */
    public static List<List<Long>> ids(Dataset<Row> frame) {
        return partitions(frame).stream()
                .map(rows -> rows.stream().map(row -> row.getLong(0)).toList())
                .toList();
    }

    public static List<String> texts(Dataset<Row> frame) {
        return frame.collectAsList().stream().map(Frames::text).toList();
    }

    /** Prints a row in the same way on both Scala versions, as in {@code 0 [1, null]}. */
    public static String text(Row row) {
        List<String> fields = new ArrayList<>();
        for (int i = 0; i < row.length(); i++) {
            fields.add(String.valueOf(row.get(i) instanceof scala.collection.Iterable ? row.getList(i) : row.get(i)));
        }
        return String.join(" ", fields);
    }
}
