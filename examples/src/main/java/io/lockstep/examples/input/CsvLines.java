package io.lockstep.examples.input;

import io.lockstep.examples.support.UsageException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/** Splits CSV text into fields, by whichever separator it uses, and passes over lines that hold no value. */
final class CsvLines {
    /** A row's fields, and the line of the file that it starts on. */
    record Line(long number, List<String> fields) {
        /** A row may lack empty fields at its end. */
        String field(int position) {
            return position < fields.size() ? fields.get(position) : "";
        }
    }

    // The comma is last, as it also turns up in names and numbers.
    private static final char[] SEPARATORS = {'\t', ';', '|', ','};
    private static final Pattern EXCEL_HINT = Pattern.compile("sep=([^\"\\r\\n])[\\r\\n]");
    private static final int SAMPLE_CHARACTERS = 1 << 20;

    private final CSVParser parser;
    private final Iterator<CSVRecord> records;
    private long emptyRows;

    private CsvLines(Reader text, char separator) throws IOException {
        parser = CSVFormat.RFC4180
                .builder()
                .setDelimiter(separator)
                .setIgnoreSurroundingSpaces(true)
                .get()
                .parse(text);
        records = parser.iterator();
    }

    static CsvLines of(BufferedReader text) throws IOException {
        char[] start = new char[SAMPLE_CHARACTERS];
        text.mark(start.length + 1);
        String sample = new String(start, 0, IOUtils.read(text, start));
        text.reset();
        if (sample.lines().findFirst().orElse("").contains("\0")) {
            throw new UsageException("this is neither Parquet nor text in a known encoding: save it as CSV in UTF-8");
        }
        Matcher hint = EXCEL_HINT.matcher(sample);
        if (!hint.lookingAt()) {
            return new CsvLines(text, separatorOf(sample));
        }
        CsvLines lines = new CsvLines(text, hint.group(1).charAt(0));
        lines.next();
        return lines;
    }

    /** Returns the first separator that splits two rows alike, or else the one that splits either of them most. */
    private static char separatorOf(String sample) throws IOException {
        char best = ',';
        int most = 1;
        for (char separator : SEPARATORS) {
            CsvLines trial = new CsvLines(new StringReader(sample), separator);
            int fields = trial.nextWidth();
            int below = trial.nextWidth();
            if (fields > 1 && fields == below) {
                return separator;
            }
            if (Math.max(fields, below) > most) {
                best = separator;
                most = Math.max(fields, below);
            }
        }
        return best;
    }

    private int nextWidth() throws IOException {
        try {
            Line line = next();
            return line == null ? 0 : line.fields().size();
        } catch (UsageException wrongSeparator) {
            return 0;
        }
    }

    /** Returns null at the end. */
    @Nullable
    Line next() throws IOException {
        while (true) {
            long number = parser.getCurrentLineNumber() + 1;
            try {
                if (!records.hasNext()) {
                    return null;
                }
            } catch (UncheckedIOException e) {
                if (e.getCause() instanceof CSVException) {
                    throw new UsageException(
                            "line " + number + " has a quote that does not close at the end of its field:"
                                    + " close it, and double any quote inside",
                            e);
                }
                throw new IOException("cannot read line " + number + ": " + e.getMessage(), e);
            }
            List<String> fields = records.next().stream().map(CsvLines::trim).toList();
            if (!fields.stream().allMatch(String::isEmpty)) {
                return new Line(number, fields);
            }
            emptyRows += fields.size() > 1 ? 1 : 0;
        }
    }

    /** Returns how many rows so far had separators and nothing else. */
    long emptyRows() {
        return emptyRows;
    }

    private static String trim(String field) {
        return field.replace('\u00a0', ' ').strip();
    }
}
