package io.lockstep.examples.input;

import io.lockstep.examples.input.CsvLines.Line;
import io.lockstep.examples.support.Terminal;
import io.lockstep.examples.support.UsageException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the names and rows of a CSV file on the driver. Spark's own reader cannot name the line of a bad value, and by
 * default turns it into a null.
 */
final class CsvReader {
    private static final Pattern TOTAL = Pattern.compile("(?i)(grand )?totals?:?|sum:?");

    private final Line first;
    private final List<String> names;
    private final int[] features;
    private final int[] nameless;
    private final Line start;
    private final CsvLines lines;

    private CsvReader(Line first, boolean header, List<String> excluded, Line start, CsvLines lines) {
        List<String> fields = first.fields();
        this.first = first;
        names = IntStream.range(0, fields.size())
                .mapToObj(column -> header && !fields.get(column).isEmpty() ? fields.get(column) : "_c" + column)
                .toList();
        int[] kept;
        try {
            kept = Columns.kept(names, excluded);
        } catch (UsageException e) {
            throw new UsageException(e.getMessage() + " (if line " + first.number() + " is a title, delete it)", e);
        }
        features = IntStream.of(kept).filter(c -> !fields.get(c).isEmpty()).toArray();
        nameless = IntStream.of(kept).filter(c -> fields.get(c).isEmpty()).toArray();
        if (features.length == 0) {
            throw new UsageException("every column is excluded or has no name: keep at least one");
        }
        this.start = start;
        this.lines = lines;
    }

    static CsvReader open(InputStream bytes, List<String> excluded, @Nullable Boolean header) throws IOException {
        CsvLines lines = CsvLines.of(CsvText.decode(bytes));
        Line first = lines.next();
        if (first == null) {
            throw new UsageException("there are no rows, as the file is empty: export it again");
        }
        boolean named = header != null ? header : isHeader(first, excluded);
        Line line = named ? lines.next() : first;
        if (line == null) {
            throw new UsageException("there are no rows below the names on line " + first.number() + ": add some");
        }
        // Ahead of --exclude, whose error would hide that the first line is a title.
        checkWidth(line, first);
        return new CsvReader(first, named, excluded, line, lines);
    }

    /** Numbers are names often enough (years, the 0, 1, 2 of pandas) that only those out of order count as data. */
    private static boolean isHeader(Line first, List<String> excluded) {
        List<String> fields = first.fields().stream()
                .filter(field -> !field.isEmpty() && !excluded.contains(field))
                .toList();
        double[] numbers = fields.stream()
                .filter(CsvNumbers::isNumber)
                .mapToDouble(field -> new CsvNumbers(false).parse(field, first.number(), field))
                .toArray();
        if (numbers.length == 0) {
            return true;
        }
        if (numbers.length < fields.size()
                || IntStream.range(1, numbers.length).allMatch(i -> numbers[i - 1] < numbers[i])) {
            throw new UsageException("line " + first.number() + " has numbers, and could be names or data:"
                    + " add --header or --no-header");
        }
        Terminal.say("Line " + first.number() + " has only numbers, so it is read as data (see --header)");
        return false;
    }

    List<String> names() {
        return names;
    }

    /** Returns whether a column is only the trace of a spare separator, with no name and no values. */
    boolean isSpare(int position) {
        return IntStream.of(nameless).anyMatch(column -> column == position);
    }

    /** Returns the positions of the columns that have a name and are not excluded. */
    int[] kept() {
        return features.clone();
    }

    /** Gives the action each row, which has a field for every kept column. */
    void forEachRow(Consumer<Line> action) throws IOException {
        Line line = start;
        while (line != null) {
            checkShape(line);
            Line next = lines.next();
            // Ahead of the action, which would report only a gap in a row of totals.
            if (next == null) {
                checkNoTotal(line);
            }
            action.accept(line);
            line = next;
        }
        if (lines.emptyRows() > 0) {
            Terminal.say("Rows skipped for having only separators: " + lines.emptyRows());
        }
    }

    private static void checkNoTotal(Line last) {
        for (String field : last.fields()) {
            if (TOTAL.matcher(field).matches()) {
                throw new UsageException("line " + last.number() + " is marked " + Columns.quote(field)
                        + ", like a row of totals: delete it, or change that word if it is data");
            }
        }
    }

    private void checkShape(Line line) {
        checkWidth(line, first);
        // A separator at the end of each line makes an empty column. One with values is usually a row index.
        for (int column : nameless) {
            if (column < line.fields().size() && !line.fields().get(column).isEmpty()) {
                throw new UsageException("column " + (column + 1) + " is empty on line " + first.number() + " but has "
                        + Columns.quote(line.fields().get(column)) + " on line " + line.number()
                        + ": fill it in, delete any lines above the names, or "
                        + Columns.excludeAdvice(names.get(column)));
            }
        }
    }

    /** Two lines may differ only by empty fields at the end. */
    private static void checkWidth(Line line, Line first) {
        int width = line.fields().size();
        int expected = first.fields().size();
        List<String> longer = (width > expected ? line : first).fields();
        if (!longer.subList(Math.min(width, expected), longer.size()).stream().allMatch(String::isEmpty)) {
            throw new UsageException("line " + line.number() + " has " + width + (width == 1 ? " field" : " fields")
                    + ", but line " + first.number() + " has " + expected + ": give every row the same columns,"
                    + " and delete any title or note around the table");
        }
    }
}
