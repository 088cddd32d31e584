package io.lockstep.benchmarks.jobs;

import io.lockstep.spark.Lockstep;
import java.util.List;
import org.apache.spark.ml.linalg.BLAS$;
import org.apache.spark.sql.SparkSession;

/**
 * Lockstep beside Spark's own ways, on two executors. It runs under SparkSubmit, from {@code benchmarks/parts/jobs}.
 */
@SuppressWarnings("serial") // Serializable lambdas call private methods, which guard nothing.
public final class JobsBenchmark {
    static final int RANKS = 2;

    private JobsBenchmark() {}

    /** Runs the parts that are named, or all of them. */
    public static void main(String[] args) {
        // The shortest steps come last, when the JIT has had the most time to compile Spark's scheduler.
        List<String> parts = args.length > 0 ? List.of(args) : List.of("training", "verb", "step", "watching");
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            // This also waits for both executors, so that each caches one partition.
            String blas = Lockstep.run(
                            spark,
                            RANKS,
                            group -> BLAS$.MODULE$.nativeBLAS().getClass().getSimpleName())
                    .get(0);
            System.out.println("Spark " + spark.version() + ", whose executors use " + blas + ".");
            for (String part : parts) {
                switch (part) {
                    case "training" -> train(spark);
                    case "verb" -> VerbBenchmark.run(spark);
                    case "step" -> StepBenchmark.run(spark);
                    case "watching" -> WatchingBenchmark.run(spark);
                    default ->
                        throw new IllegalArgumentException(
                                "There is no part '" + part + "': there are training, verb, step and watching");
                }
            }
        }
    }

    private static void train(SparkSession spark) {
        // One round cloud has no clusters to find, so k-means never settles. L-BFGS needs all its iterations only where
        // columns are correlated, so it gets both samples.
        try (Sample independent = new Sample(spark, 0)) {
            KMeansBenchmark.run(independent);
            LogisticBenchmark.runEasy(independent);
        }
        try (Sample correlated = new Sample(spark, 0.99)) {
            LogisticBenchmark.runHard(correlated);
        }
    }
}
