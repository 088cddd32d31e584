package io.lockstep.examples.knn;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;

/** The k rows nearest to one row so far, nearest first. Ties go to the lower row, in whatever order rows come. */
final class Nearest {
    private static final long NOBODY = Long.MAX_VALUE;

    private final long row;
    private final double[] features;
    private final long[] neighbours;
    private final double[] distances;

    Nearest(long row, double[] features, int k) {
        this.row = row;
        this.features = features;
        neighbours = new long[k];
        distances = new double[k];
        Arrays.fill(neighbours, NOBODY);
        Arrays.fill(distances, Double.POSITIVE_INFINITY);
    }

    /** Tries each row of a block, where a row is its number and then its features. */
    void visit(double[] block) {
        for (int start = 0; start < block.length; start += 1 + features.length) {
            long other = (long) block[start];
            double distance = 0;
            for (int column = 0; column < features.length; column++) {
                double difference = features[column] - block[start + 1 + column];
                distance += difference * difference;
            }
            if (other != row && beats(other, distance, neighbours.length - 1)) {
                insert(other, distance);
            }
        }
    }

    private boolean beats(long other, double distance, int place) {
        return distance < distances[place] || (distance == distances[place] && other < neighbours[place]);
    }

    private void insert(long other, double distance) {
        int place = neighbours.length - 1;
        for (; place > 0 && beats(other, distance, place - 1); place--) {
            neighbours[place] = neighbours[place - 1];
            distances[place] = distances[place - 1];
        }
        neighbours[place] = other;
        distances[place] = distance;
    }

    Stream<Row> rows() {
        return IntStream.range(0, neighbours.length)
                .filter(place -> neighbours[place] != NOBODY)
                .mapToObj(place -> RowFactory.create(row, place + 1, neighbours[place], distances[place]));
    }
}
