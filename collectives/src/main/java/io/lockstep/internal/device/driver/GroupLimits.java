package io.lockstep.internal.device.driver;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A group on a device, as far as waiting goes: how long it allows, and whether it has been aborted. Thread-safe. */
final class GroupLimits {
    private final Duration timeout;
    private final AtomicReference<@Nullable String> abortReason = new AtomicReference<>();

    GroupLimits(Duration timeout) {
        this.timeout = timeout;
    }

    Duration timeout() {
        return timeout;
    }

    void abort(String reason) {
        abortReason.compareAndSet(null, reason);
    }

    Optional<String> abortReason() {
        return Optional.ofNullable(abortReason.get());
    }
}
