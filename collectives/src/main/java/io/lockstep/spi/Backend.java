package io.lockstep.spi;

import java.util.List;
import java.util.Map;

/** One rank's end of a back end, for one group. */
public interface Backend extends AutoCloseable {
    /**
     * Runs the calls in order, and returns once their results are in place. One thread at a time calls this. Whatever
     * it throws fails the group on all ranks.
     */
    void run(List<? extends Call> calls);

    /** Returns the bytes sent so far by each of its transports. Any thread may call this, even after closing. */
    default Map<String, Long> bytesSent() {
        return Map.of();
    }

    /** Makes a call that is under way throw soon, and all later ones. Any thread may call this at any time. */
    void abort(String reason);

    /** Releases everything, without waiting for other ranks. */
    @Override
    void close();
}
