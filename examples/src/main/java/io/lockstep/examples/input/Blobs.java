package io.lockstep.examples.input;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;

/** The input when there is no file: overlapping Gaussian clouds, the same in every run. */
public final class Blobs {
    private static final long SEED = 1;
    private static final int WIDTH = 8;
    private static final double SPREAD = 1.5;

    private Blobs() {}

    /** Returns rows that are labelled with the number of their cloud. */
    public static Points generate(int count, int clouds) {
        Random random = new Random(SEED);
        double[][] centres = new double[clouds][];
        Arrays.setAll(centres, cloud -> scatter(new double[WIDTH], SPREAD, random));
        List<Row> rows = new ArrayList<>();
        for (int row = 0; row < count; row++) {
            rows.add(Points.row(scatter(centres[row % clouds], 1, random), String.valueOf(row % clouds), row + 1L));
        }
        return new Points(
                IntStream.range(0, WIDTH).mapToObj(column -> "x" + column).toList(), rows);
    }

    private static double[] scatter(double[] centre, double deviation, Random random) {
        return Arrays.stream(centre)
                .map(value -> value + deviation * random.nextGaussian())
                .toArray();
    }
}
