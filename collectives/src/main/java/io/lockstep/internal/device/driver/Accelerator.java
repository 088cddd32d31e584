package io.lockstep.internal.device.driver;

import io.lockstep.Device;
import io.lockstep.internal.Daemons;
import io.lockstep.internal.dispatch.Turn;
import io.lockstep.spi.DeviceMemory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One device of this process, which all groups on it share. No wait for it is without end. Thread-safe. */
public final class Accelerator {
    /** How long a failed call waits for the device to let go of its tensors. */
    static final Duration GRACE = Duration.ofMillis(500);

    private static final Duration ABORT_ALLOWANCE = Duration.ofSeconds(30);
    private static final long POLL_NANOS = 5_000_000;
    private static final long NAP_NANOS = 100_000;

    private final Device device;
    private final DeviceRuntime runtime;
    private final AbandonedWork abandonedWork;
    private final DeviceThread thread;
    private final Tenants tenants;
    private final Turn turn = new Turn();
    private final AcceleratorMemory memory;
    // Streams are used again, since oneCCL keeps each that it has seen for ever.
    private final Queue<Stream> spareStreams = new ConcurrentLinkedQueue<>();
    // For the device's thread alone.
    private final List<Long> foreignEvents = new ArrayList<>();

    /** Says why a caller will wait no longer, once that is so. */
    interface Deadline {
        Optional<String> whyGiveUp();
    }

    public Accelerator(Device device, DeviceRuntime runtime) {
        this.device = device;
        this.runtime = runtime;
        this.tenants = new Tenants(device);
        this.abandonedWork = new AbandonedWork(device);
        this.thread = new DeviceThread(device, () -> runtime.select(device.index()), abandonedWork::isEmpty);
        this.memory = new AcceleratorMemory(this, runtime);
    }

    public DeviceMemory memory() {
        return memory;
    }

    public Optional<String> whyStuck() {
        return abandonedWork.whyStuck();
    }

    public Optional<String> whyStuckAfter(Duration allowance) {
        return abandonedWork.whyStuckAfter(allowance);
    }

    AcceleratorMemory ownMemory() {
        return memory;
    }

    Device device() {
        return device;
    }

    DeviceRuntime runtime() {
        return runtime;
    }

    DeviceThread thread() {
        return thread;
    }

    Tenants tenants() {
        return tenants;
    }

    Turn turn() {
        return turn;
    }

    Stream takeStream() {
        return Objects.requireNonNullElseGet(spareStreams.poll(), () -> new Stream(runtime));
    }

    void giveBack(Stream drained) {
        spareStreams.add(drained);
    }

    DeviceTask start(Deadline deadline, DeviceTask.Step... steps) {
        awaitSettled(deadline);
        return thread.submit(steps);
    }

    void awaitSettled(Deadline deadline) {
        awaitTrue(abandonedWork::isEmpty, deadline);
    }

    void awaitTrue(BooleanSupplier condition, Deadline deadline) {
        check(deadline);
        while (!condition.getAsBoolean()) {
            LockSupport.parkNanos(NAP_NANOS);
            check(deadline);
        }
    }

    /** Throws if the task fails or deadline ends. What it has queued may then still run: see {@link #abandon}. */
    void await(DeviceTask task, Deadline deadline) {
        try {
            while (!DeviceTask.await(task.outcome(), POLL_NANOS)) {
                check(deadline);
            }
            task.outcome().join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException failure
                    ? failure
                    : new VendorException(String.valueOf(e.getCause()), e.getCause());
        } catch (RuntimeException e) {
            task.fail(e);
            throw e;
        }
    }

    void check(Deadline deadline) {
        deadline.whyGiveUp().or(this::whyStuck).ifPresent(reason -> {
            throw new VendorException(reason);
        });
    }

    /**
     * Winds a failed task up, and waits a moment for that. Returns what completes once the device has let go of it.
     * {@code abort} is null if nothing can end the work early.
     */
    CompletableFuture<?> abandon(String what, DeviceTask task, Stream stream, @Nullable Runnable abort) {
        CompletableFuture<Boolean> end = new CompletableFuture<>();
        abandonedWork.add(what, abort == null ? GRACE : ABORT_ALLOWANCE, end);
        CompletableFuture<?> aborted = abort == null
                ? CompletableFuture.completedFuture(true)
                : aside(() -> {
                    task.awaitLetGo();
                    abort.run();
                });
        var unused = aborted.handle((none, ignored) -> drain(stream))
                .thenCompose(DeviceTask::outcome)
                .whenComplete((none, error) -> {
                    if (error == null) {
                        end.complete(true);
                    } else {
                        end.completeExceptionally(error.getCause() == null ? error : error.getCause());
                    }
                });
        DeviceTask.await(end, GRACE.toNanos());
        return end;
    }

    private DeviceTask drain(Stream stream) {
        return thread.submit(
                DeviceTask.Step.once(() -> {
                    if (stream.exists()) {
                        stream.markEnd();
                    }
                }),
                () -> !stream.exists() || stream.hasReachedEnd());
    }

    /** Runs on a new thread what may block for other ranks, which the device's own thread may have to serve. */
    CompletableFuture<?> aside(Runnable action) {
        return CompletableFuture.runAsync(
                () -> {
                    runtime.select(device.index());
                    action.run();
                },
                task -> Daemons.named(device + "-release").newThread(task).start());
    }

    /** On the device's thread: all later work will wait for what another library's stream holds now. */
    void followForeignStream(long stream) {
        long event = runtime.createEvent();
        try {
            runtime.record(event, stream);
        } catch (RuntimeException e) {
            runtime.destroyEvent(event);
            throw e;
        }
        foreignEvents.add(event);
        thread.submitChore(() -> {
            if (!runtime.isDone(event)) {
                return false;
            }
            foreignEvents.remove(Long.valueOf(event));
            runtime.destroyEvent(event);
            return true;
        });
    }

    /** On the device's thread: whether another library's stream may still be using memory of ours. */
    boolean followsForeignWork() {
        return !foreignEvents.isEmpty();
    }

    /** On the device's thread: returns the handle to queue a task's work on. */
    long beginWork(Stream stream) {
        foreignEvents.forEach(event -> runtime.waitForEvent(stream.handle(), event));
        return stream.handle();
    }
}
