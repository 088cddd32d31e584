package io.lockstep.internal.group;

import io.lockstep.CollectiveException;
import org.jspecify.annotations.Nullable;

/** Reports a failure again, from another place, and still blames the same rank. */
final class Echo {
    private Echo() {}

    static CollectiveException of(CollectiveException failure) {
        return of("", failure, failure);
    }

    static CollectiveException of(String prefix, CollectiveException failure, @Nullable Throwable cause) {
        return new CollectiveException(
                prefix + failure.getMessage(), failure.failedRank().orElse(-1), cause);
    }
}
