package io.lockstep.examples.standardize;

import static io.lockstep.ReduceOp.AVG;
import static io.lockstep.ReduceOp.MAX;
import static io.lockstep.ReduceOp.MIN;
import static io.lockstep.ReduceOp.SUM;
import static org.apache.spark.sql.functions.expr;

import io.lockstep.spark.Lockstep;
import io.lockstep.spark.Reduction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Standardises with verbs alone. They reduce an array element by element, and skip nulls. The variance takes a second
 * pass, because the shortcut through the mean of the squares loses all its digits far from the origin.
 */
public final class Scaler {
    private Scaler() {}

    /**
     * To rows with an {@code array<double> features}, adds the arrays {@code mean}, {@code variance} and
     * {@code scaled}.
     */
    public static Dataset<Row> standardize(Dataset<Row> rows, int ranks) {
        Dataset<Row> centred = Lockstep.on(rows)
                .ranks(ranks)
                .withAllReduce(
                        Reduction.of(AVG, "features").as("mean"),
                        Reduction.of(MIN, "features").as("low"),
                        Reduction.of(MAX, "features").as("high"))
                // Rounding can put the mean of a constant beside it, and scaling would blow that gap up to 1.
                .withColumn("mean", expr("transform(mean, (m, i) -> if(low[i] = high[i], low[i], m))"))
                .withColumn("squares", expr("zip_with(features, mean, (x, m) -> (x - m) * (x - m))"))
                .drop("low", "high");
        return Lockstep.on(centred)
                .ranks(ranks)
                .withAllReduce(Reduction.of(AVG, "squares").as("variance"))
                .withColumn(
                        "scaled",
                        expr(
                                "transform(features, (x, i) -> (x - mean[i]) / if(variance[i] = 0, 1, sqrt(variance[i])))"))
                .drop("squares");
    }

    /**
     * Returns one row with the arrays {@code count}, {@code missing}, {@code sum}, {@code mean} and {@code variance}.
     */
    public static Row summarize(Dataset<Row> standardized, int ranks) {
        Dataset<Row> marked = standardized
                .withColumn("count", expr("transform(features, x -> int(x IS NOT NULL))"))
                .withColumn("missing", expr("transform(features, x -> int(x IS NULL))"));
        return Lockstep.on(marked)
                .ranks(ranks)
                .allReduce(
                        Reduction.of(SUM, "count"),
                        Reduction.of(SUM, "missing"),
                        Reduction.of(SUM, "features").as("sum"),
                        Reduction.of(MAX, "mean"),
                        Reduction.of(MAX, "variance"))
                .first();
    }
}
