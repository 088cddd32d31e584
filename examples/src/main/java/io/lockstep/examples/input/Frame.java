package io.lockstep.examples.input;

import static org.apache.spark.sql.functions.col;

import io.lockstep.examples.support.UsageException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * An input of mixed types, with gaps.
 *
 * @param names the names of all columns
 * @param numeric the positions of those that hold numbers
 * @param rows the numbers as the {@code array<double> features}, finite or null; the long {@code row}, which counts
 *     from 1; and the other columns
 */
public record Frame(List<String> names, List<Integer> numeric, Dataset<Row> rows) {
    /** Returns the input's own columns, in its order of rows, with the numbers taken from the named array. */
    public Dataset<Row> restore(Dataset<Row> changed, String array) {
        Column[] columns = IntStream.range(0, names.size())
                .mapToObj(position -> (numeric.contains(position)
                                ? col(array).getItem(numeric.indexOf(position))
                                : col(other(position)))
                        .as(names.get(position)))
                .toArray(Column[]::new);
        return changed.orderBy("row").select(columns);
    }

    /** Names a column that is only carried along, so that no name in a file can clash with ours. */
    static String other(int position) {
        return "other" + position;
    }

    static List<Integer> checkNumeric(int[] positions) {
        if (positions.length == 0) {
            throw new UsageException("no column of numbers is left: keep at least one");
        }
        return IntStream.of(positions).boxed().toList();
    }
}
