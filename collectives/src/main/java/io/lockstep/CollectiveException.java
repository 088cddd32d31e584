package io.lockstep;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A group could not open or has failed: a rank threw, died, left early or timed out, or the ranks disagreed on a call.
 * The group stays failed, and the outputs of the calls that were under way hold unspecified values.
 */
public final class CollectiveException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final int failedRank;

    /** Creates an exception that blames nobody. */
    public CollectiveException(String message) {
        this(message, null);
    }

    /** Creates an exception that has a cause, and blames nobody. */
    public CollectiveException(String message, @Nullable Throwable cause) {
        this(message, -1, cause);
    }

    /** Creates an exception that blames {@code failedRank}, or nobody if that is negative. */
    public CollectiveException(String message, int failedRank, @Nullable Throwable cause) {
        super(message, cause);
        this.failedRank = failedRank;
    }

    /**
     * Returns the rank that threw, died, left or did not arrive, where one rank is to blame. After a split, it is still
     * the number in the outermost group.
     */
    public OptionalInt failedRank() {
        return failedRank < 0 ? OptionalInt.empty() : OptionalInt.of(failedRank);
    }
}
