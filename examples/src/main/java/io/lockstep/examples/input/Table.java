package io.lockstep.examples.input;

import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** An example's input, already checked: one row or more, all of one width, and every value a finite number. */
public interface Table {
    long rowCount();

    /** Returns the names of the features, among which the label is not. */
    List<String> names();

    default int width() {
        return names().size();
    }

    /** Returns the first rows in the order of the file, however Spark divides it. */
    double[][] firstRows(int count);

    /** Returns all rows, in no set order, as the one column {@code features} of type {@code array<double>}. */
    Dataset<Row> rows();

    /** As {@link #rows}, and then the string {@code label}, which is empty if none was asked for. */
    Dataset<Row> labelledRows();

    /** As {@link #labelledRows}, and then the long {@code row}. It counts from 1, and skipped rows count too. */
    Dataset<Row> numberedRows();
}
