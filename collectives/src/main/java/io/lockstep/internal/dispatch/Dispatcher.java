package io.lockstep.internal.dispatch;

import io.lockstep.CollectiveException;
import io.lockstep.internal.call.Operation;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Carries out calls that have been checked, pinned and put in order. */
public interface Dispatcher {
    /** Hears of each send or receive once, on any thread. It does not block or throw. */
    interface Listener {
        void finished(Operation message, @Nullable RuntimeException failure);
    }

    Allocator allocator();

    /** Returns the name of the back end that would carry the call. */
    String carrierOf(Operation call);

    /** Runs collectives in order. One thread at a time calls this. */
    void run(List<Operation> calls);

    /** Starts sends and receives. */
    void post(List<Operation> messages, Listener listener);

    /** Starts one that the caller is about to block on, and lends the caller's thread to it if that helps. */
    void postAndHelp(Operation message, Listener listener);

    /** Says that this rank will post nothing until these are done. */
    void noteAwaited(List<Operation> messages);

    /** Fails the group because a collective has taken too long. */
    void timeOut(String call, long sequence, Duration waited);

    void abort(String reason);

    /** Returns the first failure that any rank has reported. */
    Optional<CollectiveException> failure();

    default void requireHealthy() {
        failure().ifPresent(failure -> {
            throw failure;
        });
    }

    Map<String, Long> bytesSent();

    /** Calls that are still under way keep what they need until they end. */
    void close();
}
