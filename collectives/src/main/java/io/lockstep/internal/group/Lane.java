package io.lockstep.internal.group;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;

/** Runs async collectives one after another in the background. Thread-safe. */
final class Lane {
    private final Executor background;
    private final Queue<Runnable> queue = new ArrayDeque<>();
    private volatile boolean busy;

    Lane(Executor background) {
        this.background = background;
    }

    /** The task must not throw. */
    void add(Runnable task) {
        synchronized (this) {
            queue.add(task);
            if (busy) {
                return;
            }
            busy = true;
        }
        background.execute(this::drain);
    }

    /** A blocking call waits here for its turn, and then runs on its caller's thread. */
    void awaitIdle() {
        if (busy) {
            Monitors.await(this, () -> !busy, Monitors.FOR_EVER);
        }
    }

    private void drain() {
        while (true) {
            Runnable task;
            synchronized (this) {
                task = queue.poll();
                if (task == null) {
                    busy = false;
                    notifyAll();
                    return;
                }
            }
            task.run();
        }
    }
}
