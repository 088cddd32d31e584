package io.lockstep.spark.internal.move;

import java.io.IOException;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Spills a sorter that is still being filled when another operator of the task needs memory. By itself it spills only
 * for its own needs, which would starve a sort or an aggregate in the rank's next input partition.
 */
final class SpillOnDemand extends MemoryConsumer {
    private final MemoryConsumer sorter;

    // The sorter is not safe to spill from another thread, such as the one that feeds a Python worker.
    private final Thread filler = Thread.currentThread();

    SpillOnDemand(TaskContext task, MemoryConsumer sorter) {
        super(task.taskMemoryManager(), sorter.getMode());
        this.sorter = sorter;
    }

    /** Takes one byte, since Spark asks only those that hold memory to spill. */
    void start(TaskContext task) {
        acquireMemory(1);
        task.addTaskCompletionListener((TaskCompletionListener) ended -> stop());
    }

    /** Call this before the sorter is read. From then on it answers other operators itself. */
    void stop() {
        if (getUsed() > 0) {
            freeMemory(getUsed());
        }
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) throws IOException {
        boolean safe = filler.equals(Thread.currentThread()) && !sorter.equals(trigger);
        return safe ? sorter.spill(size, sorter) : 0;
    }
}
