package example;

import io.lockstep.ReduceOp;
import io.lockstep.spark.Lockstep;
import org.apache.spark.sql.SparkSession;

public final class Job {
    public static void main(String[] args) {
        try (SparkSession spark = SparkSession.builder()
                .master("local[2]")
                .config("spark.ui.enabled", false)
                .getOrCreate()) {
            System.out.println(Lockstep.on(spark.range(1, 101)).allReduce(ReduceOp.SUM, "id").collectAsList());
            // Objects travel by the Kryo inside the jar.
            System.out.println(Lockstep.run(spark, 2, group -> group.objects().allGather("r" + group.rank())));
        }
    }
}
