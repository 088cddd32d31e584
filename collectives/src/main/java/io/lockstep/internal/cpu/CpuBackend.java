package io.lockstep.internal.cpu;

import io.lockstep.CollectiveException;
import io.lockstep.Rendezvous;
import io.lockstep.internal.Guard;
import io.lockstep.internal.tensor.HostStorage;
import io.lockstep.spi.Backend;
import io.lockstep.spi.Call;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** One rank of the native engine. Every group has one, whatever other back end it uses. */
public final class CpuBackend implements Backend {
    public static final String NAME = "cpu";

    private static final System.Logger LOG = System.getLogger(CpuBackend.class.getName());

    private final long handle;
    private final Guard guard;
    private final Request request;
    private volatile Map<String, Long> lastBytesSent = Map.of();
    private volatile boolean warnedOfFallback;

    private CpuBackend(long handle, int size) {
        this.handle = handle;
        this.guard = new Guard(this::destroy);
        this.request = new Request(handle, size);
    }

    public static Optional<String> whyUnavailable() {
        return Engine.whyUnavailable();
    }

    public static CpuBackend open(int rank, int size, Rendezvous rendezvous, Duration timeout, CpuOptions options) {
        Engine.requireLoaded();
        // One buffer holds our card first, and then everybody's.
        ByteBuffer cards = ByteBuffer.allocateDirect(size * Engine.CARD_BYTES);
        long handle = Engine.lockstep_group_create(options.config(rank, size, timeout), cards);
        if (handle == 0) {
            throw Engine.lastError();
        }
        try {
            byte[] card = new byte[Engine.CARD_BYTES];
            cards.get(0, card);
            putCards(cards, rendezvous.exchange(rank, size, card, timeout), size);
            check(Engine.lockstep_group_connect(handle, cards));
        } catch (RuntimeException | Error e) {
            Engine.lockstep_group_destroy(handle);
            throw e;
        }
        CpuBackend backend = new CpuBackend(handle, size);
        backend.warnOfFallback();
        return backend;
    }

    private static void putCards(ByteBuffer buffer, List<byte[]> cards, int size) {
        if (cards.size() != size) {
            throw new CollectiveException("the rendezvous gave " + cards.size() + " cards for " + size + " ranks");
        }
        for (int rank = 0; rank < size; rank++) {
            if (cards.get(rank).length != Engine.CARD_BYTES) {
                throw new CollectiveException(
                        "the card of rank " + rank + " has " + cards.get(rank).length + " bytes, not "
                                + Engine.CARD_BYTES + "; give all ranks the same jar",
                        rank,
                        null);
            }
            buffer.put(rank * Engine.CARD_BYTES, cards.get(rank));
        }
    }

    private static void check(int status) {
        if (status != Engine.OK) {
            throw Engine.lastError();
        }
    }

    @Override
    public void run(List<? extends Call> calls) {
        pin();
        try {
            check(Engine.lockstep_run(request.write(calls)));
        } finally {
            guard.unpin();
        }
    }

    /** Throws the group's failure, if any rank has reported one. */
    public void checkHealth() {
        pin();
        try {
            check(Engine.lockstep_group_check(handle));
        } finally {
            guard.unpin();
        }
    }

    /** Returns zeroed memory that the ranks of this host can use in place. */
    public HostStorage allocate(long bytes, Runnable onRelease) {
        pin();
        try {
            long block = Engine.lockstep_allocate(handle, bytes);
            if (block == 0) {
                throw new IllegalArgumentException(
                        "Cannot allocate " + bytes + " bytes: " + Engine.lockstep_last_error());
            }
            return new HostStorage(Engine.lockstep_block_address(block), bytes, () -> {
                Engine.lockstep_free(block);
                onRelease.run();
            });
        } finally {
            guard.unpin();
        }
    }

    @Override
    public Map<String, Long> bytesSent() {
        if (!guard.tryPin()) {
            return lastBytesSent;
        }
        try {
            return readBytesSent();
        } finally {
            guard.unpin();
        }
    }

    @Override
    public void abort(String reason) {
        if (guard.tryPin()) {
            try {
                Engine.lockstep_group_abort(handle, reason);
            } finally {
                guard.unpin();
            }
        }
    }

    @Override
    public void close() {
        lastBytesSent = bytesSent();
        guard.close();
    }

    private void pin() {
        if (!guard.tryPin()) {
            throw new IllegalStateException("The group is closed");
        }
    }

    private Map<String, Long> readBytesSent() {
        Map<String, Long> sent = new TreeMap<>();
        for (int transport = 0; transport < Engine.TRANSPORTS.length; transport++) {
            long bytes = Engine.lockstep_group_bytes_sent(handle, transport);
            if (bytes > 0) {
                sent.put(Engine.TRANSPORTS[transport], bytes);
            }
        }
        return Collections.unmodifiableMap(sent);
    }

    private void warnOfFallback() {
        String fallback = warnedOfFallback ? "" : Engine.lockstep_group_fallback(handle);
        if (!fallback.isEmpty()) {
            warnedOfFallback = true;
            LOG.log(Level.WARNING, "Lockstep will be slower: " + fallback);
        }
    }

    private void destroy() {
        // Links that were made on first use may have met a refusal since the group opened.
        warnOfFallback();
        Engine.lockstep_group_destroy(handle);
    }
}
