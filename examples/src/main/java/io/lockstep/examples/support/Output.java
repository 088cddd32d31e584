package io.lockstep.examples.support;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Iterator;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flag that says where an example saves its rows. */
public final class Output {
    @Option(
            names = "--output",
            paramLabel = "FILE",
            description = "Saves the rows as a new CSV file, or as a Parquet folder if the name ends in .parquet.")
    private @Nullable Path file;

    /** Refuses a place that cannot be written, before the work is done. */
    public void check() {
        if (file == null) {
            return;
        }
        if (Files.exists(file)) {
            throw new UsageException(file + " already exists: delete it, or change --output");
        }
        Path folder = file.toAbsolutePath().getParent();
        if (folder == null || !Files.isDirectory(folder) || !Files.isWritable(folder)) {
            throw new UsageException(folder + " is not a writable folder: change --output");
        }
    }

    /** Saves the rows in their order, or does nothing without the flag. */
    public void save(Dataset<Row> rows) {
        if (file == null) {
            return;
        }
        if (file.toString().toLowerCase(Locale.ROOT).endsWith(".parquet")) {
            rows.write().parquet("file:" + file.toAbsolutePath());
        } else {
            saveCsv(rows, file);
        }
        Terminal.say("Saved " + file);
    }

    // Spark's own writer makes a folder of parts, where a spreadsheet wants one file.
    private static void saveCsv(Dataset<Row> rows, Path file) {
        CSVFormat format = CSVFormat.RFC4180.builder().setRecordSeparator('\n').get();
        try (Writer out = Files.newBufferedWriter(file, StandardOpenOption.CREATE_NEW)) {
            format.printRecord(out, (Object[]) rows.columns());
            for (Iterator<Row> each = rows.toLocalIterator(); each.hasNext(); ) {
                Row row = each.next();
                format.printRecord(
                        out, IntStream.range(0, row.size()).mapToObj(row::get).toArray());
            }
        } catch (IOException e) {
            throw new UsageException("cannot write " + file + ": " + e.getMessage(), e);
        }
    }
}
