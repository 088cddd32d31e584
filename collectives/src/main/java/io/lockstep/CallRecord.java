package io.lockstep;

import java.time.Instant;
import java.util.Optional;

/**
 * One call of one rank, as it stood when {@link ProcessGroup#history()} was asked. Immutable.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface CallRecord {
    /** How far a call has come. */
    enum State {
        /** Issued, and not yet finished. */
        PENDING,
        /** Finished, with its result in place. */
        COMPLETED,
        /** Finished, with its outputs unspecified. */
        FAILED
    }

    /** Returns the operation. */
    CallKind kind();

    /** Returns the {@link ProcessGroup#name()} of the group or subgroup that it was made on. */
    String group();

    /** Returns a collective's number in its group, which errors show as in {@code #5}; 0 for a send or receive. */
    long sequence();

    /** Returns the name of the back end that carries it. */
    String backend();

    /** Returns the size of its larger side, input or output, summed over a list. It is 0 for a barrier. */
    long bytes();

    /** Returns when this rank made the call. */
    Instant issuedAt();

    /** Returns when it completed or failed, or nothing while it is pending. */
    Optional<Instant> finishedAt();

    /** Returns how far it had come. */
    State state();
}
