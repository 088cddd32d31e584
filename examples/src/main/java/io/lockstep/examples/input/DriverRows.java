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
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Hands out rows that the driver holds, as one partition for each rank. */
final class DriverRows {
    private DriverRows() {}

    static Dataset<Row> spread(List<Row> rows, StructType schema, Cluster cluster) {
        SparkSession spark = cluster.spark();
        JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
        int ranks = cluster.ranks();
        // Broadcast, because rows that travel inside their task are limited to 128 MiB.
        List<Broadcast<Row[]>> parts = new ArrayList<>();
        for (long rank = 0; rank < ranks; rank++) {
            List<Row> part = rows.subList((int) (rank * rows.size() / ranks), (int) ((rank + 1) * rows.size() / ranks));
            parts.add(context.broadcast(part.toArray(Row[]::new)));
        }
        JavaRDD<Row> spread = context.parallelize(parts, ranks)
                .flatMap(part -> Arrays.asList(part.value()).iterator());
        return spark.createDataFrame(spread, schema);
    }
}
