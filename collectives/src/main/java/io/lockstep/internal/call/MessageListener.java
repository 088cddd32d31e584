package io.lockstep.internal.call;

import org.jspecify.annotations.Nullable;

/** Hears of each send or receive once, on any thread. It does not block or throw. */
public interface MessageListener {
    void finished(Operation message, @Nullable RuntimeException failure);
}
