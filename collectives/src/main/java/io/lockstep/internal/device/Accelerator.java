package io.lockstep.internal.device;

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
    private final Leftovers leftovers;
    private final DeviceThread thread;
    private final Tenants tenants;
    private final Turn turn = new Turn();
    private final AcceleratorMemory memory;
    // Streams are used again, since oneCCL keeps each that it has seen for ever.
    private final Queue<Stream> spareStreams = new ConcurrentLinkedQueue<>();
    // For the device's thread alone.
    private final List<Long> foreignEvents = new ArrayList<>();

    /** Says why a caller will wait no longer, once that is so. */
    interface Patience {
        Optional<String> whyGiveUp();
    }

    public Accelerator(Device device, DeviceRuntime runtime) {
        this.device = device;
        this.runtime = runtime;
        this.tenants = new Tenants(device);
        this.leftovers = new Leftovers(device);
        this.thread = new DeviceThread(device, () -> runtime.select(device.index()), leftovers::isEmpty);
        this.memory = new AcceleratorMemory(this, runtime);
    }

    public DeviceMemory memory() {
        return memory;
    }

    public Optional<String> whyStuck() {
        return leftovers.whyStuck();
    }

    public Optional<String> whyStuckAfter(Duration allowance) {
        return leftovers.whyStuckAfter(allowance);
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

    Job start(Patience patience, Job.Step... steps) {
        awaitSettled(patience);
        return thread.submit(steps);
    }

    void awaitSettled(Patience patience) {
        awaitTrue(leftovers::isEmpty, patience);
    }

    void awaitTrue(BooleanSupplier condition, Patience patience) {
        requirePatience(patience);
        while (!condition.getAsBoolean()) {
            LockSupport.parkNanos(NAP_NANOS);
            requirePatience(patience);
        }
    }

    /** Throws if the job fails or patience ends. What it has queued may then still run: see {@link #abandon}. */
    void await(Job job, Patience patience) {
        try {
            while (!Job.await(job.outcome(), POLL_NANOS)) {
                requirePatience(patience);
            }
            job.outcome().join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException failure
                    ? failure
                    : new VendorException(String.valueOf(e.getCause()), e.getCause());
        } catch (RuntimeException e) {
            job.fail(e);
            throw e;
        }
    }

    void requirePatience(Patience patience) {
        patience.whyGiveUp().or(this::whyStuck).ifPresent(reason -> {
            throw new VendorException(reason);
        });
    }

    /**
     * Winds a failed job up, and waits a moment for that. Returns what completes once the device has let go of it.
     * {@code abort} is null if nothing can end the work early.
     */
    CompletableFuture<?> abandon(String what, Job job, Stream stream, @Nullable Runnable abort) {
        CompletableFuture<Boolean> end = new CompletableFuture<>();
        leftovers.add(what, abort == null ? GRACE : ABORT_ALLOWANCE, end);
        CompletableFuture<?> aborted = abort == null
                ? CompletableFuture.completedFuture(true)
                : aside(() -> {
                    job.awaitLetGo();
                    abort.run();
                });
        var unused = aborted.handle((none, ignored) -> drain(stream))
                .thenCompose(Job::outcome)
                .whenComplete((none, error) -> {
                    if (error == null) {
                        end.complete(true);
                    } else {
                        end.completeExceptionally(error.getCause() == null ? error : error.getCause());
                    }
                });
        Job.await(end, GRACE.toNanos());
        return end;
    }

    private Job drain(Stream stream) {
        return thread.submit(
                Job.Step.once(() -> {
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

    /** On the device's thread: returns the handle to queue a job's work on. */
    long beginWork(Stream stream) {
        foreignEvents.forEach(event -> runtime.waitForEvent(stream.handle(), event));
        return stream.handle();
    }
}
