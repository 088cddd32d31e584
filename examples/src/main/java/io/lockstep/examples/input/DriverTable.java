package io.lockstep.examples.input;

import io.lockstep.examples.support.Cluster;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Points that the driver holds in memory. */
final class DriverTable implements Table {
    private static final StructType SCHEMA = new StructType()
            .add("features", DataTypes.createArrayType(DataTypes.DoubleType, false), false)
            .add("label", DataTypes.StringType, false)
            .add("row", DataTypes.LongType, false);

    private final Points points;
    private final Cluster cluster;

    DriverTable(Points points, Cluster cluster) {
        this.points = points;
        this.cluster = cluster;
    }

    @Override
    public long rowCount() {
        return points.rows().size();
    }

    @Override
    public List<String> names() {
        return points.names();
    }

    @Override
    public double[][] firstRows(int count) {
        return points.features().subList(0, count).toArray(double[][]::new);
    }

    @Override
    public Dataset<Row> rows() {
        return numberedRows().select("features");
    }

    @Override
    public Dataset<Row> labelledRows() {
        return numberedRows().drop("row");
    }

    @Override
    public Dataset<Row> numberedRows() {
        return DriverRows.spread(points.rows(), SCHEMA, cluster);
    }
}
