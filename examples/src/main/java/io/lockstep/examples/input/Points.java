package io.lockstep.examples.input;

import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;

/** The names of the features, and rows in the form of {@link Table#numberedRows}, in the driver's memory. */
public record Points(List<String> names, List<Row> rows) {
    static Row row(double[] features, String label, long number) {
        return RowFactory.create(features, label, number);
    }

    public List<double[]> features() {
        return rows.stream().map(row -> (double[]) row.get(0)).toList();
    }
}
