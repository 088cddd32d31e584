package io.lockstep;

import java.time.Instant;
import java.util.Optional;

/** One call of one rank, as it stood when {@link ProcessGroup#history()} was asked. Immutable. */
public interface CallRecord {
    /** How far a call has come. */
    enum State {
        PENDING,
        COMPLETED,
        FAILED
    }

    CallKind kind();

    /** Returns the {@link ProcessGroup#name()} of the group or subgroup that it was made on. */
    String group();

    /** Returns a collective's number in its group, which errors show as in {@code #5}; 0 for a send or receive. */
    long sequence();

    /** Returns the name of the back end that carries it. */
    String backend();

    /** Returns the size of its larger side, input or output, summed over a list. It is 0 for a barrier. */
    long bytes();

    Instant issuedAt();

    /** Is empty while the call is pending. */
    Optional<Instant> finishedAt();

    State state();
}
