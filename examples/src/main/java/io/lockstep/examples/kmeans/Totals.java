package io.lockstep.examples.kmeans;

import java.util.Arrays;
import java.util.List;

/** All that a step adds up over the rows, in one array, so that one allReduce carries it. */
public final class Totals {
    private static final int MOVED = 0;
    private static final int INERTIA = 1;
    private static final int SIZES = 2;

    private final int k;
    private final double[] values;

    public Totals(int k, int width) {
        this.k = k;
        this.values = new double[count(k, width)];
    }

    static int count(int k, int width) {
        // After the k sizes come k sums for each column.
        return SIZES + Math.multiplyExact(k, width + 1);
    }

    public double[] values() {
        return values;
    }

    void addRow(int cluster, double squaredDistance, boolean moved) {
        values[SIZES + cluster]++;
        values[INERTIA] += squaredDistance;
        values[MOVED] += moved ? 1 : 0;
    }

    void addColumn(int column, double[] ofRows, int[] clusterOfRows) {
        int sums = sumsOf(column);
        for (int row = 0; row < clusterOfRows.length; row++) {
            values[sums + clusterOfRows[row]] += ofRows[row];
        }
    }

    long moved() {
        return (long) values[MOVED];
    }

    double inertia() {
        return values[INERTIA];
    }

    List<Long> sizes() {
        return Arrays.stream(values, SIZES, SIZES + k)
                .mapToObj(size -> (long) size)
                .toList();
    }

    /** Moves each centre to the mean of its rows. One that has no rows stays, and may win some later. */
    public void moveToMeans(double[][] centres) {
        for (int cluster = 0; cluster < k; cluster++) {
            double size = values[SIZES + cluster];
            for (int column = 0; size > 0 && column < centres[cluster].length; column++) {
                centres[cluster][column] = values[sumsOf(column) + cluster] / size;
            }
        }
    }

    private int sumsOf(int column) {
        return SIZES + k * (column + 1);
    }
}
