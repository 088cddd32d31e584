package io.lockstep.internal.dispatch;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * The right to communicate on a device, which a group and its subgroups share. Vendors do not allow work on two
 * communicators at once. Thread-safe.
 */
public final class Turn {
    private static final long POLL_MILLIS = 20;

    private final Semaphore free = new Semaphore(1, true);

    /** Waits for the turn and runs the action in it. {@code check} throws once there is no point in waiting. */
    public void run(Runnable check, Runnable action) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    if (free.tryAcquire(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                        break;
                    }
                    check.run();
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
        try {
            action.run();
        } finally {
            giveBack();
        }
    }

    /** Never goes ahead of one who waits. */
    boolean tryTake() {
        return !free.hasQueuedThreads() && free.tryAcquire();
    }

    void giveBack() {
        free.release();
    }
}
