package io.lockstep.internal.device;

import com.sun.jna.Pointer;
import io.lockstep.internal.device.Accelerator.Patience;
import io.lockstep.internal.device.DeviceRuntime.Direction;
import io.lockstep.spi.DeviceMemory;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/** A device's memory. Copies go through two pinned buffers: the host works on one while the device has the other. */
final class AcceleratorMemory implements DeviceMemory {
    private static final System.Logger LOG = System.getLogger(AcceleratorMemory.class.getName());
    private static final int PINNED_BYTES = 1 << 20;
    private static final Duration TIMEOUT_WITHOUT_GROUP = Duration.ofMinutes(30);

    private final Accelerator accelerator;
    private final DeviceRuntime runtime;
    // The stream and the buffers are guarded by this object's monitor.
    private final Stream stream;
    private long pinned;

    AcceleratorMemory(Accelerator accelerator, DeviceRuntime runtime) {
        this.accelerator = accelerator;
        this.runtime = runtime;
        this.stream = new Stream(runtime);
    }

    @Override
    public long allocate(long bytes) {
        long address = allocateDirty(bytes);
        try {
            if (bytes > 0) {
                queueAndWait(handle -> runtime.zero(address, bytes, handle));
            }
        } catch (RuntimeException e) {
            free(address);
            throw e;
        }
        return address;
    }

    long allocateDirty(long bytes) {
        // Vendors refuse to allocate nothing.
        LongSupplier allocation = () -> runtime.allocate(Math.max(bytes, 1));
        try {
            try {
                return call(allocation);
            } catch (VendorException.OutOfMemory e) {
                // Memory that is waiting to be freed may make room.
                accelerator.await(accelerator.thread().submitChore(() -> true), patience());
                return call(allocation);
            }
        } catch (VendorException.OutOfMemory e) {
            throw new IllegalArgumentException(
                    "Cannot allocate " + bytes + " bytes on " + accelerator.device() + ": " + e.getMessage()
                            + "; close the tensors that are no longer needed, or use smaller ones",
                    e);
        }
    }

    @Override
    public void free(long address) {
        boolean isIdle = accelerator.thread().isIdle() && accelerator.whyStuck().isEmpty();
        Job job = accelerator.thread().submitChore(Job.Step.once(() -> {
            try {
                runtime.free(address);
            } catch (VendorException e) {
                LOG.log(Level.WARNING, "Cannot free memory on " + accelerator.device(), e);
            }
        }));
        if (isIdle) {
            Job.await(job.outcome(), Accelerator.GRACE.toNanos());
        }
    }

    @Override
    public void copy(long to, long from, long bytes) {
        queueAndWait(handle -> runtime.copy(to, from, bytes, Direction.ON_DEVICE, handle));
    }

    @Override
    public synchronized void read(long address, ByteBuffer into) {
        int total = into.remaining();
        int pieces = pieces(total);
        for (int piece = 0; piece <= pieces; piece++) {
            Optional<Job> copy =
                    piece < pieces ? Optional.of(start(Direction.TO_HOST, address, piece, total)) : Optional.empty();
            try {
                if (piece > 0) {
                    into.put(buffer(piece - 1, total));
                }
            } finally {
                copy.ifPresent(this::finish);
            }
        }
    }

    @Override
    public synchronized void write(long address, ByteBuffer from) {
        int total = from.remaining();
        int pieces = pieces(total);
        for (int piece = 0; piece <= pieces; piece++) {
            Optional<Job> copy =
                    piece > 0 ? Optional.of(start(Direction.TO_DEVICE, address, piece - 1, total)) : Optional.empty();
            try {
                if (piece < pieces) {
                    buffer(piece, total).put(from.slice(from.position() + piece * PINNED_BYTES, length(piece, total)));
                }
            } finally {
                copy.ifPresent(this::finish);
            }
        }
    }

    @Override
    public void waitForStream(long foreign) {
        runtime.checkForeignStream(foreign);
        call(() -> {
            accelerator.followForeignStream(foreign);
            return foreign;
        });
    }

    private static int pieces(int total) {
        return (int) (((long) total + PINNED_BYTES - 1) / PINNED_BYTES);
    }

    private static int length(int piece, int total) {
        return Math.min(PINNED_BYTES, total - piece * PINNED_BYTES);
    }

    private long pinnedAddress(int piece) {
        if (pinned == 0) {
            pinned = call(() -> runtime.allocatePinned(2L * PINNED_BYTES));
        }
        return pinned + (long) (piece % 2) * PINNED_BYTES;
    }

    private ByteBuffer buffer(int piece, int total) {
        return new Pointer(pinnedAddress(piece)).getByteBuffer(0, length(piece, total));
    }

    private Job start(Direction direction, long address, int piece, int total) {
        long onHost = pinnedAddress(piece);
        long onDevice = address + (long) piece * PINNED_BYTES;
        long to = direction == Direction.TO_HOST ? onHost : onDevice;
        long from = direction == Direction.TO_HOST ? onDevice : onHost;
        return start(handle -> runtime.copy(to, from, length(piece, total), direction, handle));
    }

    private synchronized void queueAndWait(LongConsumer work) {
        finish(start(work));
    }

    private Job start(LongConsumer work) {
        return accelerator.start(
                patience(),
                Job.Step.once(() -> {
                    work.accept(accelerator.beginWork(stream));
                    stream.markEnd();
                }),
                stream::hasReachedEnd);
    }

    private void finish(Job job) {
        try {
            accelerator.await(job, patience());
        } catch (RuntimeException e) {
            var unused = accelerator.abandon("a copy", job, stream, null);
            throw e;
        }
    }

    /** For a call that queues nothing. */
    private long call(LongSupplier call) {
        AtomicLong result = new AtomicLong();
        Patience patience = patience();
        Job job = accelerator.start(patience, Job.Step.once(() -> result.set(call.getAsLong())));
        try {
            accelerator.await(job, patience);
        } catch (RuntimeException e) {
            var unused = accelerator.abandon("a call to its runtime", job, new Stream(runtime), null);
            throw e;
        }
        return result.get();
    }

    /** Memory belongs to no one group, so a wait for it lasts for as long as any group on the device would allow. */
    private Patience patience() {
        long start = System.nanoTime();
        return () -> {
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            if (waited.compareTo(Accelerator.GRACE) < 0) {
                return Optional.empty();
            }
            List<Tenant> tenants = List.copyOf(accelerator.tenants());
            if (!tenants.isEmpty()
                    && tenants.stream().allMatch(each -> each.abortReason().isPresent())) {
                return Optional.of("The memory of " + accelerator.device() + " does not answer, and its group has"
                        + " failed: " + tenants.get(0).abortReason().orElseThrow());
            }
            Duration limit = tenants.stream()
                    .map(Tenant::timeout)
                    .max(Comparator.naturalOrder())
                    .orElse(TIMEOUT_WITHOUT_GROUP);
            return waited.compareTo(limit) > 0
                    ? Optional.of("A wait for the memory of " + accelerator.device() + " timed out after "
                            + limit.toMillis() / 1000.0 + " s")
                    : Optional.empty();
        };
    }
}
