package io.lockstep.spark.internal.task;

import io.lockstep.ProcessGroup;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;

/** Aborts a group when its task is killed. Spark only raises a flag, which a call blocked in native code never sees. */
final class KillWatcher {
    private static final Duration POLL = Duration.ofMillis(20);

    private final TaskContext task;
    private final ProcessGroup group;
    private final Thread thread;
    private volatile boolean stopped;

    KillWatcher(TaskContext task, ProcessGroup group) {
        this.task = task;
        this.group = group;
        this.thread = new Thread(this::watch, "lockstep-kill-watcher-" + task.taskAttemptId());
    }

    void start() {
        thread.setDaemon(true);
        thread.start();
    }

    void stop() {
        stopped = true;
        LockSupport.unpark(thread);
    }

    private void watch() {
        while (!stopped) {
            if (task.isInterrupted()) {
                group.abort("Spark killed its task: " + task.getKillReason().get());
                return;
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }
}
