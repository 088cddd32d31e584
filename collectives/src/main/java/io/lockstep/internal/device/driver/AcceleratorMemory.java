package io.lockstep.internal.device.driver;

import com.sun.jna.Pointer;
import io.lockstep.internal.device.driver.Accelerator.Deadline;
import io.lockstep.internal.device.driver.DeviceRuntime.Direction;
import io.lockstep.spi.DeviceMemory;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/** A device's memory. Copies go through two pinned buffers: the host works on one while the device has the other. */
final class AcceleratorMemory implements DeviceMemory {
    private static final System.Logger LOG = System.getLogger(AcceleratorMemory.class.getName());
    private static final int PINNED_BYTES = 1 << 20;

    private final Accelerator accelerator;
    private final DeviceRuntime runtime;
    private final AtomicInteger pendingFrees = new AtomicInteger();
    // The stream and the buffers are guarded by this object's monitor.
    private final Stream stream;
    private volatile long pinned;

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
        try {
            try {
                return allocateOnce(bytes);
            } catch (VendorException.OutOfMemory e) {
                accelerator.awaitTrue(() -> pendingFrees.get() == 0, deadline());
                return allocateOnce(bytes);
            }
        } catch (VendorException.OutOfMemory e) {
            throw new IllegalArgumentException(
                    "Cannot allocate " + bytes + " bytes on " + accelerator.device() + ": " + e.getMessage()
                            + "; close the tensors that are no longer needed, or use smaller ones",
                    e);
        }
    }

    private long allocateOnce(long bytes) {
        AtomicLong address = new AtomicLong();
        // Vendors refuse to allocate nothing.
        call(MemoryGate.around(() -> address.set(runtime.allocate(Math.max(bytes, 1)))), () -> {
            if (address.get() != 0) {
                free(address.get());
            }
        });
        return address.get();
    }

    /** The memory goes once the device has no work. */
    @Override
    public void free(long address) {
        pendingFrees.incrementAndGet();
        DeviceTask.Step free = MemoryGate.around(() -> {
            try {
                runtime.free(address);
            } catch (VendorException e) {
                LOG.log(Level.WARNING, "Cannot free memory on " + accelerator.device(), e);
            } finally {
                pendingFrees.decrementAndGet();
            }
        });
        accelerator.thread().submitChore(() -> !accelerator.followsForeignWork() && free.attempt());
    }

    /** A group does this as it opens, so that no copy in the middle of a call has to allocate. */
    synchronized void preparePinned() {
        if (pinned == 0) {
            call(MemoryGate.around(() -> pinned = runtime.allocatePinned(2L * PINNED_BYTES)), () -> {});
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
            Optional<DeviceTask> copy =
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
        // A read that was given up on may yet land in the buffers.
        accelerator.awaitSettled(deadline());
        int total = from.remaining();
        int pieces = pieces(total);
        for (int piece = 0; piece <= pieces; piece++) {
            Optional<DeviceTask> copy =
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
        call(DeviceTask.Step.once(() -> accelerator.followForeignStream(foreign)), () -> {});
    }

    private static int pieces(int total) {
        return (int) (((long) total + PINNED_BYTES - 1) / PINNED_BYTES);
    }

    private static int length(int piece, int total) {
        return Math.min(PINNED_BYTES, total - piece * PINNED_BYTES);
    }

    private long pinnedAddress(int piece) {
        preparePinned();
        return pinned + (long) (piece % 2) * PINNED_BYTES;
    }

    private ByteBuffer buffer(int piece, int total) {
        return new Pointer(pinnedAddress(piece)).getByteBuffer(0, length(piece, total));
    }

    private DeviceTask start(Direction direction, long address, int piece, int total) {
        long onHost = pinnedAddress(piece);
        long onDevice = address + (long) piece * PINNED_BYTES;
        long to = direction == Direction.TO_HOST ? onHost : onDevice;
        long from = direction == Direction.TO_HOST ? onDevice : onHost;
        return start(handle -> runtime.copy(to, from, length(piece, total), direction, handle));
    }

    private synchronized void queueAndWait(LongConsumer work) {
        finish(start(work));
    }

    private DeviceTask start(LongConsumer work) {
        return accelerator.start(
                deadline(),
                DeviceTask.Step.once(() -> {
                    work.accept(accelerator.beginWork(stream));
                    stream.markEnd();
                }),
                stream::hasReachedEnd);
    }

    private void finish(DeviceTask task) {
        try {
            accelerator.await(task, deadline());
        } catch (RuntimeException e) {
            var unused = accelerator.abandon("a copy", task, stream, null);
            throw e;
        }
    }

    /** For a call that queues nothing. If we give up on it, {@code undo} runs once it has returned. */
    private void call(DeviceTask.Step step, Runnable undo) {
        Deadline deadline = deadline();
        DeviceTask task = accelerator.start(deadline, step);
        try {
            accelerator.await(task, deadline);
        } catch (RuntimeException e) {
            var unused = accelerator
                    .abandon("a call to its runtime", task, new Stream(runtime), null)
                    .thenRun(undo);
            throw e;
        }
    }

    private Deadline deadline() {
        return accelerator.tenants().deadline();
    }
}
