package io.lockstep.benchmarks.jobs;

import static io.lockstep.benchmarks.jobs.Sample.ROWS;
import static io.lockstep.benchmarks.jobs.Sample.WIDTH;

import io.lockstep.benchmarks.jobs.Trainer.Fit;
import io.lockstep.examples.logistic.Loss;
import io.lockstep.examples.logistic.Newton;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.CholeskyDecomposition;
import org.apache.commons.math3.linear.RealVector;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * The logistic example's arithmetic with no Lockstep: a step is a broadcast and a {@code treeAggregate}. The sample
 * needs neither the example's halving of steps nor its care over constant columns.
 */
@SuppressWarnings("serial") // Serializable lambdas call private methods, which guard nothing.
final class DriverNewton {
    private record Shard(List<double[]> features, List<Boolean> labels) {}

    private DriverNewton() {}

    static Fit fit(Dataset<Row> examples, int most) {
        JavaRDD<Shard> raw =
                examples.javaRDD().mapPartitions(DriverNewton::read).cache();
        double[] moments = TreeSum.of(raw.map(DriverNewton::moments));
        double[] means = new double[WIDTH];
        double[] deviations = new double[WIDTH];
        Arrays.setAll(means, column -> moments[column] / ROWS);
        Arrays.setAll(deviations, column -> Math.sqrt(moments[WIDTH + column] / ROWS - means[column] * means[column]));
        JavaRDD<Shard> shards =
                raw.map(shard -> standardise(shard, means, deviations)).cache();

        RealVector weights = new ArrayRealVector(WIDTH + 1);
        int steps = 1;
        for (; ; steps++) {
            Loss loss = lossAt(shards, weights.toArray());
            RealVector move =
                    new CholeskyDecomposition(loss.hessian()).getSolver().solve(loss.gradient());
            if (steps == most || move.dotProduct(loss.gradient()) / 2 <= Newton.TOLERANCE * loss.value()) {
                break;
            }
            weights = weights.subtract(move);
        }
        raw.unpersist(false);
        shards.unpersist(false);

        double[] plain = weights.toArray();
        for (int column = 0; column < WIDTH; column++) {
            plain[column] /= deviations[column];
            plain[WIDTH] -= plain[column] * means[column];
        }
        return new Fit(new double[][] {plain}, steps);
    }

    private static Loss lossAt(JavaRDD<Shard> shards, double[] weights) {
        Broadcast<double[]> sent =
                JavaSparkContext.fromSparkContext(shards.context()).broadcast(weights);
        Loss loss = new Loss(weights);
        Addends.addTo(loss.sums(), TreeSum.of(shards.map(shard -> {
            Loss own = new Loss(sent.value());
            own.addRows(shard.features(), shard.labels());
            return own.sums();
        })));
        sent.destroy(false);
        loss.addPenalty();
        return loss;
    }

    private static Iterator<Shard> read(Iterator<Row> rows) {
        Shard shard = new Shard(new ArrayList<>(), new ArrayList<>());
        rows.forEachRemaining(row -> {
            List<Double> values = row.getList(0);
            double[] x = new double[WIDTH + 1];
            for (int column = 0; column < WIDTH; column++) {
                x[column] = values.get(column);
            }
            x[WIDTH] = 1;
            shard.features().add(x);
            shard.labels().add(row.getBoolean(1));
        });
        return List.of(shard).iterator();
    }

    /** Returns the columns' sums, and then their sums of squares. */
    private static double[] moments(Shard shard) {
        double[] sums = new double[2 * WIDTH];
        for (double[] x : shard.features()) {
            for (int column = 0; column < WIDTH; column++) {
                sums[column] += x[column];
                sums[WIDTH + column] += x[column] * x[column];
            }
        }
        return sums;
    }

    // In place, as in the example. Nothing reads the raw rows again.
    private static Shard standardise(Shard shard, double[] means, double[] deviations) {
        for (double[] x : shard.features()) {
            for (int column = 0; column < WIDTH; column++) {
                x[column] = (x[column] - means[column]) / deviations[column];
            }
        }
        return shard;
    }
}
