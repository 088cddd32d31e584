package io.lockstep.examples.kmeans;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** The input when there is no file: overlapping Gaussian clouds, the same in every run. */
final class Blobs {
    private static final long SEED = 1;
    private static final int ROWS = 20_000;
    private static final int WIDTH = 8;
    private static final int CLOUDS = 10;
    private static final double SPREAD = 1.5;

    private Blobs() {}

    static List<double[]> generate() {
        Random random = new Random(SEED);
        double[][] centres = new double[CLOUDS][];
        Arrays.setAll(centres, cloud -> scatter(new double[WIDTH], SPREAD, random));
        List<double[]> rows = new ArrayList<>();
        for (int row = 0; row < ROWS; row++) {
            rows.add(scatter(centres[row % CLOUDS], 1, random));
        }
        return rows;
    }

    private static double[] scatter(double[] centre, double deviation, Random random) {
        return Arrays.stream(centre)
                .map(value -> value + deviation * random.nextGaussian())
                .toArray();
    }
}
