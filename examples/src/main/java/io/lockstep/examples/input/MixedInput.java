package io.lockstep.examples.input;

import static org.apache.spark.sql.functions.expr;

import io.lockstep.examples.support.Cluster;
import io.lockstep.examples.support.UsageException;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import picocli.CommandLine.Mixin;

/** The flags of an example that takes text and missing values beside its numbers. */
public final class MixedInput {
    @Mixin
    private InputFile file = new InputFile();

    /**
     * Reads and checks the file, or takes the generated rows if there is none. Excluded columns count as text.
     *
     * @throws UsageException unless every row and value can be read for certain
     */
    public Frame read(Cluster cluster, Supplier<Points> generated) {
        return file.read(
                cluster,
                () -> of(new DriverTable(generated.get(), cluster)),
                (csv, numbers) -> CsvFrame.read(csv, numbers, cluster),
                MixedInput::of);
    }

    private static Frame of(Table table) {
        return new Frame(
                table.names(), IntStream.range(0, table.width()).boxed().toList(), table.numberedRows());
    }

    private static Frame of(ParquetFile file) {
        int[] features = IntStream.of(file.kept()).filter(file::isNumeric).toArray();
        List<Integer> numeric = Frame.checkNumeric(features);
        List<Column> others = IntStream.range(0, file.names().size())
                .filter(position -> !numeric.contains(position))
                .mapToObj(position -> file.column(position).as(Frame.other(position)))
                .toList();
        Dataset<Row> placed = file.select(features, others);
        if (placed.isEmpty()) {
            throw new UsageException("there are no rows: add some");
        }
        file.checkValues(placed, features, true);
        // NaN is how pandas and NumPy write a missing value.
        Column gapsAsNulls = expr("transform(features, x -> nanvl(x, NULL))");
        return new Frame(file.names(), numeric, file.numbered(placed).withColumn("features", gapsAsNulls));
    }
}
