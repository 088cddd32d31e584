package io.lockstep.internal.group;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * Passes a reason to abort on until it is cut. A stage cannot be unsubscribed from, and would keep closed ranks alive.
 */
final class AbortRelay {
    private volatile CompletableFuture<String> reason = new CompletableFuture<>();

    static AbortRelay of(@Nullable CompletionStage<String> source) {
        AbortRelay relay = new AbortRelay();
        if (source != null) {
            var unused = source.thenAccept(relay::pass);
        }
        return relay;
    }

    CompletionStage<String> reason() {
        return reason;
    }

    void pass(String text) {
        reason.complete(text);
    }

    /** Those who have asked for the reason so far hear no more. */
    void cut() {
        reason = new CompletableFuture<>();
    }
}
