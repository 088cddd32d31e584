package io.lockstep.examples.input;

import io.lockstep.examples.support.Cluster;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Rows that the driver holds in memory, and hands out as one partition for each rank. */
public final class DriverTable implements Table {
    private static final StructType SCHEMA =
            new StructType().add("features", DataTypes.createArrayType(DataTypes.DoubleType, false), false);

    private final List<double[]> rows;
    private final Cluster cluster;

    public DriverTable(List<double[]> rows, Cluster cluster) {
        this.rows = rows;
        this.cluster = cluster;
    }

    @Override
    public long rowCount() {
        return rows.size();
    }

    @Override
    public int width() {
        return rows.get(0).length;
    }

    @Override
    public double[][] firstRows(int count) {
        return rows.subList(0, count).toArray(double[][]::new);
    }

    @Override
    public Dataset<Row> rows() {
        SparkSession spark = cluster.spark();
        JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
        int ranks = cluster.ranks();
        // Broadcast, because rows that travel inside their task are limited to 128 MiB.
        List<Broadcast<double[][]>> parts = new ArrayList<>();
        for (long rank = 0; rank < ranks; rank++) {
            List<double[]> part =
                    rows.subList((int) (rank * rows.size() / ranks), (int) ((rank + 1) * rows.size() / ranks));
            parts.add(context.broadcast(part.toArray(double[][]::new)));
        }
        JavaRDD<Row> spread = context.parallelize(parts, ranks)
                .flatMap(part -> Arrays.asList(part.value()).iterator())
                .map(values -> RowFactory.create((Object) values));
        return spark.createDataFrame(spread, SCHEMA);
    }
}
