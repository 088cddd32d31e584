package io.lockstep.examples.input;

import io.lockstep.examples.input.CsvLines.Line;
import io.lockstep.examples.support.Cluster;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Sorts the columns of a CSV file into numbers and text. */
final class CsvFrame {
    // Wide enough for $5, 12%, (3) and 1,234.5: those are numbers to mend, and must not pass for text.
    private static final Pattern LIKE_A_NUMBER =
            Pattern.compile("(?U)[\\p{Sc}\\s('+\u2212-]*[.,]?\\d[\\d.,'\\s\u202f]*([eE][+-]?\\d+)?[\\p{Sc}\\s%)-]*");

    private CsvFrame() {}

    static Frame read(CsvReader csv, CsvNumbers numbers, Cluster cluster) throws IOException {
        List<Line> lines = new ArrayList<>();
        csv.forEachRow(lines::add);
        int width = csv.names().size();
        while (csv.isSpare(width - 1)) {
            width--;
        }
        List<String> names = csv.names().subList(0, width);
        List<Integer> numeric = Frame.checkNumeric(IntStream.of(csv.kept())
                .filter(column -> lines.stream()
                        .anyMatch(line ->
                                LIKE_A_NUMBER.matcher(line.field(column)).matches()))
                .toArray());
        List<Integer> others = IntStream.range(0, names.size())
                .boxed()
                .filter(column -> !numeric.contains(column))
                .toList();

        List<Row> rows = new ArrayList<>();
        for (Line line : lines) {
            @Nullable Double[] features = new Double[numeric.size()];
            for (int i = 0; i < features.length; i++) {
                String text = line.field(numeric.get(i));
                if (!CsvNumbers.isMissing(text)) {
                    features[i] = numbers.parse(text, line.number(), names.get(numeric.get(i)));
                }
            }
            List<Object> values = new ArrayList<>(List.<Object>of(features, rows.size() + 1L));
            others.forEach(column -> values.add(line.field(column)));
            rows.add(RowFactory.create(values.toArray()));
        }
        numbers.checkDecimalMark();

        StructType schema = StructType.fromDDL("features array<double>, row long");
        for (int column : others) {
            schema = schema.add(Frame.other(column), "string");
        }
        return new Frame(names, numeric, DriverRows.spread(rows, schema, cluster));
    }
}
