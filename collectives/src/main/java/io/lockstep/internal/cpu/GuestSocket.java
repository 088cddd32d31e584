package io.lockstep.internal.cpu;

import io.lockstep.CollectiveException;
import io.lockstep.internal.Guard;
import java.util.Optional;
import java.util.function.LongSupplier;

/** The engine's socket to a guest, or its listener for guests. One thread uses it, and any thread may close it. */
public final class GuestSocket implements AutoCloseable {
    private final long handle;
    private final Guard guard;

    private GuestSocket(long handle) {
        this.handle = handle;
        this.guard = new Guard(() -> Engine.lockstep_guest_destroy(handle));
    }

    public static GuestSocket listen(CpuBackend backend, long id) {
        long group = backend.pin();
        try {
            long listener = Engine.lockstep_guest_listen(group, id);
            if (listener == 0) {
                throw new CollectiveException(
                        "Cannot share the group with another process: " + Engine.lockstep_last_error());
            }
            return new GuestSocket(listener);
        } finally {
            backend.unpin();
        }
    }

    /** Waits for a guest, or until the listener is closed. */
    public Optional<GuestSocket> accept() {
        long guest = whileOpen(() -> Engine.lockstep_guest_accept(handle));
        if (guest == 0 && !guard.isClosed()) {
            throw Engine.lastError();
        }
        return guest == 0 ? Optional.empty() : Optional.of(new GuestSocket(guest));
    }

    /** Returns how many bytes came, or 0 at the end. */
    public int read(long address, int most) {
        return (int) whileOpen(() -> Engine.lockstep_guest_read(handle, address, most));
    }

    /** Returns false if the guest has gone. */
    public boolean write(long address, int count) {
        return whileOpen(() -> Engine.lockstep_guest_write(handle, address, count)) == count;
    }

    @Override
    public void close() {
        whileOpen(() -> {
            guard.close();
            Engine.lockstep_guest_shut(handle);
            return 0;
        });
    }

    private long whileOpen(LongSupplier action) {
        if (!guard.tryPin()) {
            return 0;
        }
        try {
            return action.getAsLong();
        } finally {
            guard.unpin();
        }
    }
}
