package io.lockstep.internal.device;

import io.lockstep.internal.device.Abilities.Grouping;
import io.lockstep.internal.device.Accelerator.Patience;
import io.lockstep.internal.device.CollectiveLibrary.Membership;
import io.lockstep.internal.device.Job.Step;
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
final class Channel {
    private static final System.Logger LOG = System.getLogger(Channel.class.getName());
    private static final Duration WAIT_FOR_RELEASE = Duration.ofSeconds(1);
    private static final Duration POLL_FOR_CAUSE = Duration.ofMillis(1);

    private final BackendContext group;
    private final Accelerator accelerator;
    private final CollectiveLibrary library;
    private final boolean threaded;
    private final Stream stream;
    private final AtomicReference<@Nullable Communicator> communicator = new AtomicReference<>();
    private @Nullable CompletableFuture<?> abandoned;

    Channel(BackendContext group, Accelerator accelerator, CollectiveLibrary library, boolean threaded) {
        this.group = group;
        this.threaded = threaded;
        this.accelerator = accelerator;
        this.library = library;
        this.stream = accelerator.takeStream();
    }

    <T> T call(String what, Patience patience, Supplier<T> call) {
        AtomicReference<T> result = new AtomicReference<>();
        perform(what, patience, Step.once(() -> result.set(call.get())));
        return Objects.requireNonNull(result.get());
    }

    void connect(Membership membership, byte[] token, Patience patience) {
        perform(
                "opening a communicator",
                patience,
                Step.once(() -> communicator.set(library.open(membership, token))),
                () -> communicator().isReady());
    }

    void run(String what, Plan plan, Grouping grouping, Patience patience) {
        if (!threaded) {
            launch(what, plan, grouping, patience);
            return;
        }
        accelerator.awaitTrue(MemoryGate::tryBeginLaunch, patience);
        try {
            launch(what, plan, grouping, patience);
        } finally {
            MemoryGate.endLaunch();
        }
    }

    private void launch(String what, Plan plan, Grouping grouping, Patience patience) {
        DeviceRuntime runtime = accelerator.runtime();
        perform(
                what,
                patience,
                Step.once(() -> plan.launch(runtime, communicator(), grouping, accelerator.beginWork(stream))),
                () -> communicator().isReady(),
                Step.once(() -> {
                    plan.queueRest(runtime, stream.handle());
                    stream.markEnd();
                }),
                // After a network fault the stream may never end, or end with rubbish. Only the communicator knows.
                () -> {
                    boolean hasEnded = stream.hasReachedEnd();
                    return communicator().isReady() && hasEnded;
                });
    }

    private void perform(String what, Patience patience, Step... steps) {
        if (abandoned != null) {
            throw new VendorException("The communicator has failed");
        }
        Job job = accelerator.start(patience, steps);
        try {
            accelerator.await(job, patience);
        } catch (RuntimeException e) {
            announce(e);
            abandoned = accelerator.abandon(
                    what + " in " + library.description(), job, stream, library.canAbort() ? this::abort : null);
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
            Job.await(released, WAIT_FOR_RELEASE.toNanos());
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
