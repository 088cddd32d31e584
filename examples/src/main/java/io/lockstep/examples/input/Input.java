package io.lockstep.examples.input;

import io.lockstep.examples.support.Cluster;
import io.lockstep.examples.support.Terminal;
import io.lockstep.examples.support.UsageException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags of an example that needs a number in every cell. */
public final class Input {
    @Mixin
    private InputFile file = new InputFile();

    @Option(names = "--skip-missing", description = "Leaves out, and counts, the rows that lack a value.")
    private boolean skipMissing;

    /**
     * Reads and checks the file, or takes the generated rows if there is none.
     *
     * @throws UsageException unless every row and value can be read for certain
     */
    public Table read(Cluster cluster, Supplier<Points> generated) {
        return read(cluster, null, generated);
    }

    /** As {@link #read(Cluster, Supplier)}, with one column of any type as the label. */
    public Table read(Cluster cluster, @Nullable String label, Supplier<Points> generated) {
        return file.read(
                cluster,
                () -> {
                    if (label != null && !label.equals("label")) {
                        throw new UsageException("--label names a column of a file: add --input FILE");
                    }
                    return new DriverTable(generated.get(), cluster);
                },
                (csv, numbers) -> new DriverTable(CsvPoints.read(csv, numbers, label, skipMissing), cluster),
                parquet -> new ParquetTable(parquet, label, skipMissing));
    }

    /** Says how many rows were skipped, and refuses to go on with none. */
    static void reportSkipped(long all, long left) {
        if (left == 0) {
            throw new UsageException(
                    all == 0 ? "there are no rows: add some" : "every row lacks a value: exclude the empty columns");
        }
        if (left < all) {
            Terminal.say("Rows skipped for a missing value: " + (all - left));
        }
    }
}
