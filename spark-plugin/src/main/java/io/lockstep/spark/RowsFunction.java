package io.lockstep.spark;

import io.lockstep.ProcessGroup;
import java.io.Serializable;
import java.util.Iterator;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/**
 * What every rank runs on its rows, on the thread of a Spark task. If it throws on one rank, the other ranks are
 * released and Spark runs all of them again, so its side effects must bear repeating.
 *
 * <p>Users may implement this interface: any method that it gains will have a default.
 *
 * @param <T> each rank's result
 */
@FunctionalInterface
public interface RowsFunction<T extends @Nullable Object> extends Serializable {
    /**
     * Runs one rank, even one that has no rows.
     *
     * @param group stays open until the task ends, and then is closed with its tensors
     * @param rows can be read once; each row may be kept
     */
    T apply(ProcessGroup group, Iterator<Row> rows) throws Exception;
}
