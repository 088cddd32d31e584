package io.lockstep.internal.dispatch;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The right to communicate on a device. Vendors do not allow work on two communicators at once. Thread-safe. */
public final class Turn {
    private static final long FIRST_WAIT_NANOS = 500_000;
    private static final long LONGEST_WAIT_NANOS = 50_000_000;

    private final Semaphore free = new Semaphore(1, true);

    /**
     * Runs the action once every rank of the group has its own turn. Two groups may each get some of the devices that
     * both need, so unless all ranks succeed, all let go and try again. {@code check} throws when it is time to give
     * up.
     */
    public void runTogether(ProcessGroup hostGroup, Runnable check, Runnable action) {
        for (long wait = FIRST_WAIT_NANOS; ; wait = Math.min(2 * wait, LONGEST_WAIT_NANOS)) {
            boolean isTaken = take(wait);
            try {
                if (hostGroup.allReduce(isTaken ? 1L : 0L, ReduceOp.MIN) == 1) {
                    action.run();
                    return;
                }
            } finally {
                if (isTaken) {
                    giveBack();
                }
            }
            check.run();
            LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(wait));
        }
    }

    private boolean take(long waitNanos) {
        boolean interrupted = Thread.interrupted();
        try {
            return free.tryAcquire(waitNanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            interrupted = true;
            return false;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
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
