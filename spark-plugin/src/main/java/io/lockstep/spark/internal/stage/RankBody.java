package io.lockstep.spark.internal.stage;

import io.lockstep.ProcessGroup;
import java.io.Serializable;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** What a verb does on each rank. As everywhere in Spark, a row in or out is valid only until the next is taken. */
public interface RankBody extends Serializable {
    /** Runs in the task. The result may be lazy: it is always read to its end while the group is open. */
    Iterator<UnsafeRow> run(ProcessGroup group, Iterator<InternalRow> rows) throws Exception;

    /** Whether the same input gives each rank the same rows in every attempt, so that Spark may mix attempts. */
    default boolean isRepeatable() {
        return false;
    }

    /** Whether the task's device is for another process to open, so that the group itself stays on the host. */
    default boolean leavesDeviceToWorker() {
        return false;
    }

    /** Runs on the driver once the world size is known, and throws if the verb's arguments do not fit it. */
    default void checkWorldSize(int size) {}
}
