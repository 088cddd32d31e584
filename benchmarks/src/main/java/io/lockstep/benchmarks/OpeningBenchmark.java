package io.lockstep.benchmarks;

import io.lockstep.ReduceOp;
import io.lockstep.spark.Lockstep;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import scala.collection.Iterator;
import scala.reflect.ClassTag;
import scala.runtime.AbstractFunction1;

/** Times {@code Lockstep.group()} in barrier stages of two executors. It runs under SparkSubmit, with the plugin. */
public final class OpeningBenchmark {
    private static final int WARM_UP_STAGES = 300;
    private static final int STAGES = 100;

    private OpeningBenchmark() {}

    private static final class Open extends AbstractFunction1<Iterator<Object>, Iterator<Double>>
            implements Serializable {
        private static final long serialVersionUID = 1L;

        @Override
        public Iterator<Double> apply(Iterator<Object> ignored) {
            long start = System.nanoTime();
            int size = Lockstep.group().size();
            double millis = (double) (System.nanoTime() - start) / 1e6;
            if (Lockstep.group().allReduce(1L, ReduceOp.SUM) != size) {
                throw new IllegalStateException("The group does not work");
            }
            return scala.collection.Iterator$.MODULE$.single(millis);
        }
    }

    public static void main(String[] args) {
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            // This waits for the executors.
            Lockstep.run(spark, 2, group -> 0);
            List<Double> lastToCome = new ArrayList<>();
            List<Double> firstToCome = new ArrayList<>();
            for (int stage = -WARM_UP_STAGES; stage < STAGES; stage++) {
                RDD<Object> two = spark.sparkContext().range(0, 2, 1, 2);
                ClassTag<Double> tag = scala.reflect.ClassTag$.MODULE$.apply(Double.class);
                List<Double> millis = two.barrier()
                        .mapPartitions(new Open(), false, tag)
                        .toJavaRDD()
                        .collect();
                if (stage >= 0) {
                    lastToCome.add(Collections.min(millis));
                    firstToCome.add(Collections.max(millis));
                }
            }
            System.out.println("| Opening a group | Median, ms | 90th percentile, ms |");
            System.out.println("|---|--:|--:|");
            row("On the rank whose task starts last", lastToCome);
            row("On the other, which also waits for that", firstToCome);
        }
    }

    private static void row(String title, List<Double> millis) {
        System.out.printf(
                Locale.ROOT, "| %s | %.1f | %.1f |%n", title, Percentile.of(millis, 50), Percentile.of(millis, 90));
    }
}
