package io.lockstep.examples.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.lockstep.examples.support.Cluster;
import io.lockstep.examples.support.UsageException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that describe a file, and the choice of its reader. */
final class InputFile {
    interface CsvAction<T> {
        T read(CsvReader csv, CsvNumbers numbers) throws IOException;
    }

    @Option(
            names = "--input",
            paramLabel = "FILE",
            description = "A CSV file, or a Parquet file or folder. Default: generated data.")
    private @Nullable Path file;

    @Option(names = "--exclude", paramLabel = "COLUMN", description = "Leaves a column out. May be repeated.")
    private List<String> excluded = new ArrayList<>();

    @Option(
            names = "--header",
            negatable = true,
            description = "Whether a CSV file's first row holds names. Needed only if it is unclear.")
    private @Nullable Boolean header;

    @Option(names = "--decimal-comma", description = "Reads 1,234 in a CSV file as 1.234.")
    private boolean decimalComma;

    /** Reads the file by the function for its format, or takes generated data if there is none. */
    <T> T read(Cluster cluster, Supplier<T> generated, CsvAction<T> csv, Function<ParquetFile, T> parquet) {
        if (file == null) {
            if (!excluded.isEmpty() || header != null || decimalComma) {
                throw new UsageException("--exclude, --header and --decimal-comma describe a file: add --input FILE");
            }
            return generated.get();
        }
        try {
            if (!Files.exists(file)) {
                throw new UsageException("no such file (looked for " + file.toAbsolutePath() + "): check --input");
            }
            if (!Files.isReadable(file)) {
                throw new UsageException("permission denied: make it readable");
            }
            if (isParquet(file)) {
                return parquet.apply(ParquetFile.open(file, excluded, cluster));
            }
            // Unlike Files.newInputStream, this can read a pipe.
            try (InputStream bytes = new FileInputStream(file.toFile())) {
                return csv.read(CsvReader.open(bytes, excluded, header), new CsvNumbers(decimalComma));
            }
        } catch (UsageException | IOException e) {
            throw new UsageException(file + ": " + e.getMessage(), e);
        }
    }

    private static boolean isParquet(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            // A pipe can be read only once, so it has to be CSV.
            return Files.isDirectory(file);
        }
        try (InputStream in = Files.newInputStream(file)) {
            // Parquet's own bytes follow, which tells it from a CSV column named PAR1.
            return new String(in.readNBytes(5), ISO_8859_1).matches("PAR1[^\\p{Print}\\s]");
        }
    }
}
