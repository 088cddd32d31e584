package io.lockstep.internal.device.driver;

import io.lockstep.Device;
import io.lockstep.internal.Daemons;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Makes a device's vendor calls. Vendors keep the device and open groups for each thread, and a call that never returns
 * must not take its caller with it. It polls all its tasks in turn, so a copy does not wait for a collective.
 */
final class DeviceThread {
    // It never yields, which on a busy executor would give up a whole time slice for each poll.
    private static final long SPINNING_NANOS = 25_000;
    private static final long LONGEST_NAP_NANOS = 1_000_000;
    // A nap is this fraction of the wait so far, which bounds what it adds to a call.
    private static final int NAP_DIVISOR = 16;

    private final Queue<DeviceTask> tasks = new ConcurrentLinkedQueue<>();
    private final Queue<DeviceTask> chores = new ConcurrentLinkedQueue<>();
    private final Runnable selectDevice;
    private final BooleanSupplier isSettled;
    private final Thread thread;
    private boolean selected;

    DeviceThread(Device device, Runnable selectDevice, BooleanSupplier isSettled) {
        this.selectDevice = selectDevice;
        this.isSettled = isSettled;
        this.thread = Daemons.named(device.toString()).newThread(this::loop);
        // It outlives the task that starts it, and must not keep that one's classes.
        thread.setContextClassLoader(DeviceThread.class.getClassLoader());
        thread.start();
    }

    DeviceTask submit(DeviceTask.Step... steps) {
        return add(tasks, steps);
    }

    /** A chore waits until the device has no work. Freeing memory blocks until then in any case. */
    DeviceTask submitChore(DeviceTask.Step step) {
        return add(chores, step);
    }

    private DeviceTask add(Queue<DeviceTask> queue, DeviceTask.Step... steps) {
        DeviceTask task = new DeviceTask(steps);
        queue.add(task);
        LockSupport.unpark(thread);
        return task;
    }

    private void loop() {
        long lastProgress = System.nanoTime();
        while (true) {
            boolean moved = advance(tasks);
            if (tasks.isEmpty() && isSettled.getAsBoolean()) {
                moved |= advance(chores);
            }
            long waited = System.nanoTime() - lastProgress;
            if (moved) {
                lastProgress += waited;
            } else if (tasks.isEmpty() && chores.isEmpty()) {
                LockSupport.park(this);
                lastProgress = System.nanoTime();
            } else if (waited < SPINNING_NANOS) {
                Thread.onSpinWait();
            } else {
                LockSupport.parkNanos(this, Math.min(waited / NAP_DIVISOR, LONGEST_NAP_NANOS));
            }
        }
    }

    private boolean advance(Queue<DeviceTask> queue) {
        boolean moved = false;
        for (DeviceTask task : queue) {
            try {
                if (!selected) {
                    selectDevice.run();
                    selected = true;
                }
            } catch (RuntimeException | Error e) {
                task.fail(e);
            }
            moved |= task.advance();
        }
        queue.removeIf(DeviceTask::isOver);
        return moved;
    }
}
