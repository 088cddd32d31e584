package io.lockstep.spark.internal.task;

import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.util.TaskCompletionListener;

/**
 * One byte, which makes Spark count a rank among the tasks that share its executor's memory.
 *
 * <p>Spark divides memory among the tasks that hold some, and makes a latecomer wait until the others give some up. A
 * rank that had taken it all would never do so, since it waits for the latecomer in a collective.
 */
public final class MemoryShare extends MemoryConsumer {
    private MemoryShare(TaskMemoryManager memory) {
        super(memory, memory.getTungstenMemoryMode());
    }

    public static void holdUntilEndOf(TaskContext task) {
        MemoryShare share = new MemoryShare(task.taskMemoryManager());
        long granted = share.acquireMemory(1);
        task.addTaskCompletionListener((TaskCompletionListener) ended -> share.freeMemory(granted));
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) {
        return 0;
    }
}
