package io.lockstep.examples.kmeans;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.lockstep.examples.Outcome;
import java.util.Arrays;
import java.util.List;

/** The textbook algorithm on one thread, to compare with. */
final class PlainKMeans {
    final long[] sizes;
    double inertia;
    int steps;

    PlainKMeans(List<double[]> rows, int k) {
        int width = rows.get(0).length;
        double[][] centres = rows.subList(0, k).toArray(double[][]::new);
        int[] clusters = new int[rows.size()];
        Arrays.fill(clusters, -1);
        sizes = new long[k];
        for (boolean moved = true; moved; steps++) {
            moved = false;
            inertia = 0;
            Arrays.fill(sizes, 0);
            double[][] sums = new double[k][width];
            for (int i = 0; i < rows.size(); i++) {
                double[] row = rows.get(i);
                int best = 0;
                for (int c = 1; c < k; c++) {
                    best = distance(row, centres[c]) < distance(row, centres[best]) ? c : best;
                }
                moved |= clusters[i] != best;
                clusters[i] = best;
                inertia += distance(row, centres[best]);
                sizes[best]++;
                for (int j = 0; j < width; j++) {
                    sums[best][j] += row[j];
                }
            }
            for (int c = 0; c < k; c++) {
                long size = sizes[c];
                if (size > 0) {
                    centres[c] = Arrays.stream(sums[c]).map(sum -> sum / size).toArray();
                }
            }
        }
    }

    void assertPrinted(Outcome outcome) {
        assertThat("[" + outcome.value("sizes") + "]").isEqualTo(Arrays.toString(sizes));
        assertThat(outcome.number("inertia")).isCloseTo(inertia, withinPercentage(1e-10));
        assertThat(outcome.value("steps")).isEqualTo(String.valueOf(steps));
        assertThat(outcome.err().lines().filter(line -> line.startsWith("step ")))
                .hasSize(steps);
    }

    private static double distance(double[] a, double[] b) {
        double sum = 0;
        for (int j = 0; j < a.length; j++) {
            sum += (a[j] - b[j]) * (a[j] - b[j]);
        }
        return sum;
    }
}
