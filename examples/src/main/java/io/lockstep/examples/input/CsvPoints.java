package io.lockstep.examples.input;

import io.lockstep.examples.input.CsvLines.Line;
import io.lockstep.examples.support.UsageException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** Takes each row of a CSV file as numbers, and perhaps a label. */
final class CsvPoints {
    private final List<String> names;
    private final CsvNumbers numbers;
    private final int label;
    private final int[] features;
    private final boolean skipMissing;
    private final List<Row> rows = new ArrayList<>();
    private long seen;

    private CsvPoints(CsvReader csv, CsvNumbers numbers, @Nullable String labelName, boolean skipMissing) {
        this.names = csv.names();
        this.numbers = numbers;
        this.label = Columns.label(names, labelName);
        this.features = Columns.features(csv.kept(), label);
        this.skipMissing = skipMissing;
    }

    static Points read(CsvReader csv, CsvNumbers numbers, @Nullable String label, boolean skipMissing)
            throws IOException {
        CsvPoints points = new CsvPoints(csv, numbers, label, skipMissing);
        csv.forEachRow(points::add);
        numbers.checkDecimalMark();
        Input.reportSkipped(points.seen, points.rows.size());
        return new Points(
                IntStream.of(points.features).mapToObj(csv.names()::get).toList(), points.rows);
    }

    private void add(Line line) {
        seen++;
        String text = label < 0 ? "" : line.field(label);
        boolean unlabelled = label >= 0 && Labels.isMissing(text);
        if (skipMissing
                && (unlabelled || IntStream.of(features).mapToObj(line::field).anyMatch(CsvNumbers::isMissing))) {
            return;
        }
        if (unlabelled) {
            throw new UsageException(CsvNumbers.cell(text, line.number(), names.get(label)) + Labels.MISSING);
        }
        double[] values = new double[features.length];
        for (int i = 0; i < values.length; i++) {
            values[i] = numbers.parse(line.field(features[i]), line.number(), names.get(features[i]));
        }
        rows.add(Points.row(values, Labels.plain(text), seen));
    }
}
