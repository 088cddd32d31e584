package io.lockstep.spark.testing;

import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.collection.Iterator;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractFunction1;

/** A barrier stage as a user writes it, with none of Lockstep's wrappers. */
public final class OwnBarrier<T> extends AbstractFunction1<Iterator<Integer>, Iterator<T>> implements Serializable {
    private static final long serialVersionUID = 1L;

    public interface Task<T> extends Serializable {
        T run(int partition);
    }

    private final Task<T> task;

    private OwnBarrier(Task<T> task) {
        this.task = task;
    }

    public static <T> JavaRDD<T> of(SparkSession spark, int tasks, Task<T> task) {
        return JavaSparkContext.fromSparkContext(spark.sparkContext())
                .parallelize(Collections.nCopies(tasks, 0), tasks)
                .rdd()
                .barrier()
                .mapPartitions(new OwnBarrier<>(task), false, ClassTag$.MODULE$.<T>apply(Object.class))
                .toJavaRDD();
    }

    @Override
    public Iterator<T> apply(Iterator<Integer> input) {
        return JavaConverters.asScalaIterator(
                List.of(task.run(TaskContext.getPartitionId())).iterator());
    }
}
