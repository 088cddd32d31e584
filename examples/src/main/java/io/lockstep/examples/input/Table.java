package io.lockstep.examples.input;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** An example's input, already checked: one row or more, all of one width, and every value a finite number. */
public interface Table {
    long rowCount();

    int width();

    /** Returns the first rows in the order of the file, however Spark divides it. */
    double[][] firstRows(int count);

    /** Returns all rows, in no set order, as the one column {@code features} of type {@code array<double>}. */
    Dataset<Row> rows();
}
