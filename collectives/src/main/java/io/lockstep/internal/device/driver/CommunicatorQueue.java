package io.lockstep.internal.device.driver;

import io.lockstep.internal.device.driver.Accelerator.Deadline;
import io.lockstep.internal.device.driver.Capabilities.Grouping;
import io.lockstep.internal.device.driver.CollectiveLibrary.Membership;
import io.lockstep.internal.device.driver.DeviceTask.Step;
import io.lockstep.spi.BackendContext;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Owns a communicator and its stream, from opening to release. For one thread at a time. */
final class CommunicatorQueue {
    private static final System.Logger LOG = System.getLogger(CommunicatorQueue.class.getName());
    private static final Duration WAIT_FOR_RELEASE = Duration.ofSeconds(1);
    private static final Duration POLL_FOR_CAUSE = Duration.ofMillis(1);

    private final BackendContext group;
    private final Accelerator accelerator;
    private final CollectiveLibrary library;
    private final boolean threaded;
    private final Stream stream;
    private final AtomicReference<@Nullable Communicator> communicator = new AtomicReference<>();
    private @Nullable CompletableFuture<?> abandoned;

    CommunicatorQueue(BackendContext group, Accelerator accelerator, CollectiveLibrary library, boolean threaded) {
        this.group = group;
        this.threaded = threaded;
        this.accelerator = accelerator;
        this.library = library;
        this.stream = accelerator.takeStream();
    }

    <T> T call(String what, Deadline deadline, Supplier<T> call) {
        AtomicReference<T> result = new AtomicReference<>();
        perform(what, deadline, Step.once(() -> result.set(call.get())));
        return Objects.requireNonNull(result.get());
    }

    void connect(Membership membership, byte[] token, Deadline deadline) {
        perform(
                "opening a communicator",
                deadline,
                Step.once(() -> communicator.set(library.open(membership, token))),
                () -> communicator().isReady());
    }

    void run(String what, Plan plan, Grouping grouping, Deadline deadline) {
        if (!threaded) {
            launch(what, plan, grouping, deadline);
            return;
        }
        accelerator.awaitTrue(MemoryGate::tryBeginLaunch, deadline);
        try {
            launch(what, plan, grouping, deadline);
        } finally {
            MemoryGate.endLaunch();
        }
    }

    private void launch(String what, Plan plan, Grouping grouping, Deadline deadline) {
        DeviceRuntime runtime = accelerator.runtime();
        perform(
                what,
                deadline,
                Step.once(() -> plan.launch(runtime, communicator(), grouping, accelerator.beginWork(stream))),
                () -> communicator().isReady(),
                Step.once(() -> {
                    plan.queueRest(runtime, stream.handle());
                    stream.markEnd();
                }),
                // After a network fault the stream may never end, or end with rubbish. Only the communicator knows.
                () -> {
                    boolean hasEnded = stream.hasReachedEnd();
                    communicator().checkHealth();
                    return hasEnded;
                });
    }

    private void perform(String what, Deadline deadline, Step... steps) {
        if (abandoned != null) {
            throw new VendorException("The communicator has failed");
        }
        DeviceTask task = accelerator.start(deadline, steps);
        try {
            accelerator.await(task, deadline);
        } catch (RuntimeException e) {
            announce(e);
            abandoned = accelerator.abandon(
                    what + " in " + library.description(), task, stream, library.canAbort() ? this::abort : null);
            throw e;
        }
    }

    /** Comes before the abort, which peers notice. Those who notice first give the true cause time to arrive. */
    private void announce(RuntimeException failure) {
        long start = System.nanoTime();
        while (failure instanceof VendorException.PeerLost
                && group.failure().isEmpty()
                && System.nanoTime() - start < Accelerator.GRACE.toNanos()) {
            LockSupport.parkNanos(POLL_FOR_CAUSE.toNanos());
        }
        group.fail(failure.toString());
    }

    private Communicator communicator() {
        return Objects.requireNonNull(communicator.get());
    }

    private void abort() {
        Communicator doomed = communicator.getAndSet(null);
        if (doomed != null) {
            doomed.abort();
        }
    }

    /** Waits only a moment, since a vendor's release may wait for other ranks. */
    void close(boolean hasFailed) {
        CompletableFuture<?> unusedSince = abandoned == null ? CompletableFuture.completedFuture(true) : abandoned;
        boolean isFree = unusedSince.isDone();
        CompletableFuture<?> released = unusedSince.thenCompose(done -> accelerator.aside(() -> release(hasFailed)));
        if (isFree) {
            DeviceTask.await(released, WAIT_FOR_RELEASE.toNanos());
        }
    }

    private void release(boolean hasFailed) {
        try {
            if (hasFailed && library.canAbort()) {
                abort();
            } else if (communicator.get() != null) {
                communicator().destroy();
            }
            accelerator.giveBack(stream);
        } catch (VendorException e) {
            LOG.log(Level.WARNING, "Cannot release a communicator on " + accelerator.device(), e);
        }
    }
}
