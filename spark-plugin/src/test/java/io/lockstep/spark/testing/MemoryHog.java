package io.lockstep.spark.testing;

import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;

/** Takes all the memory that Spark will grant the calling task, on paper alone. The task's other users must spill. */
public final class MemoryHog extends MemoryConsumer implements AutoCloseable {
    public MemoryHog() {
        super(TaskContext.get().taskMemoryManager(), MemoryMode.ON_HEAP);
        acquireMemory(1L << 50);
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) {
        return 0;
    }

    @Override
    public void close() {
        freeMemory(getUsed());
    }
}
