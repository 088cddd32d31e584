package io.lockstep.examples.logistic;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import org.apache.spark.sql.Row;

/** One rank's rows, standardised over all ranks, and each with a last feature of 1 for the intercept. */
final class Shard {
    private final List<double[]> features = new ArrayList<>();
    private final List<Boolean> labels = new ArrayList<>();
    private final double[] means;
    private final double[] deviations;

    Shard(ProcessGroup group, Iterator<Row> rows, int width) {
        rows.forEachRemaining(row -> {
            List<Double> values = row.getList(0);
            double[] x = new double[width + 1];
            Arrays.setAll(x, column -> column < width ? values.get(column) : 1);
            features.add(x);
            labels.add(row.getBoolean(1));
        });
        long count = group.allReduce((long) features.size(), ReduceOp.SUM);
        double[] least = fold(width, Double.POSITIVE_INFINITY, Math::min);
        group.allReduce(least, ReduceOp.MIN);
        // Sums from the least value leave a constant column exactly 0, where a rounded mean would leave noise.
        transform(least, (x, by) -> x - by);
        means = fold(width, 0, Double::sum);
        group.allReduce(means, ReduceOp.SUM);
        Arrays.setAll(means, column -> means[column] / count);
        transform(means, (x, by) -> x - by);
        Arrays.setAll(means, column -> means[column] + least[column]);

        deviations = fold(width, 0, (sum, x) -> sum + x * x);
        group.allReduce(deviations, ReduceOp.SUM);
        Arrays.setAll(deviations, column -> deviations[column] == 0 ? 1 : Math.sqrt(deviations[column] / count));
        transform(deviations, (x, by) -> x / by);
    }

    private double[] fold(int width, double start, DoubleBinaryOperator op) {
        double[] results = new double[width];
        Arrays.fill(results, start);
        for (double[] x : features) {
            Arrays.setAll(results, column -> op.applyAsDouble(results[column], x[column]));
        }
        return results;
    }

    private void transform(double[] by, DoubleBinaryOperator op) {
        for (double[] x : features) {
            for (int column = 0; column < by.length; column++) {
                x[column] = op.applyAsDouble(x[column], by[column]);
            }
        }
    }

    int width() {
        return means.length;
    }

    /** Returns false, on every rank, if the squares overflowed. */
    boolean isFinite() {
        return Arrays.stream(deviations).allMatch(Double::isFinite);
    }

    Loss lossAt(double[] weights) {
        Loss loss = new Loss(weights);
        for (int row = 0; row < features.size(); row++) {
            loss.addRow(features.get(row), labels.get(row));
        }
        return loss;
    }

    /** Returns the weights that give the same scores on rows that are not standardised. */
    List<Double> inInputUnits(double[] weights) {
        double[] plain = weights.clone();
        for (int column = 0; column < width(); column++) {
            plain[column] /= deviations[column];
            plain[width()] -= plain[column] * means[column];
        }
        return Arrays.stream(plain).boxed().toList();
    }
}
