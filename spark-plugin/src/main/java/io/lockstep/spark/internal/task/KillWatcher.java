package io.lockstep.spark.internal.task;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;

/** Notices that a task is killed. Spark only raises a flag, which a call blocked in native code never sees. */
final class KillWatcher {
    private static final Duration POLL = Duration.ofMillis(20);

    private final TaskContext task;
    private final CompletableFuture<String> killed = new CompletableFuture<>();
    private final Thread thread;
    private volatile Runnable chore = () -> {};
    private volatile boolean stopped;

    KillWatcher(TaskContext task) {
        this.task = task;
        this.thread = new Thread(this::watch, "lockstep-kill-watcher-" + task.taskAttemptId());
    }

    /** Returns the reason for the kill, which comes only if there is one. */
    CompletionStage<String> start() {
        thread.setDaemon(true);
        thread.start();
        return killed;
    }

    void alsoPoll(Runnable newChore) {
        chore = newChore;
    }

    void stop() {
        stopped = true;
        LockSupport.unpark(thread);
    }

    private void watch() {
        while (!stopped) {
            if (task.isInterrupted()) {
                killed.complete("Spark killed its task: " + task.getKillReason().get());
                return;
            }
            chore.run();
            LockSupport.parkNanos(POLL.toNanos());
        }
    }
}
