package io.lockstep.internal.group;

import io.lockstep.internal.Daemons;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.call.History;
import io.lockstep.internal.cpu.CpuBackend;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Logs whom a call waits for, well before the timeout, and again whenever the wait has doubled. It costs a call
 * nothing.
 */
final class StallWatch {
    private static final System.Logger LOG = System.getLogger(StallWatch.class.getName());
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

    private final GroupSpec spec;
    private final History history;
    private final CpuBackend engine;
    private final Consumer<String> listener;
    private final long patienceNanos;
    // For each stalled call: the wait at which it is next logged.
    private Map<History.Unfinished, Long> due = Map.of();
    private CompletableFuture<Boolean> timer = new CompletableFuture<>();
    private boolean stopped;

    StallWatch(GroupSpec spec, History history, CpuBackend engine, Consumer<String> listener) {
        this.listener = listener;
        this.spec = spec;
        this.history = history;
        this.engine = engine;
        this.patienceNanos = Math.min(LONGEST_SILENCE.toNanos(), spec.timeout().toNanos() / 4);
    }

    /** No thread exists between two looks. */
    synchronized void lookLater() {
        if (!stopped) {
            timer = new CompletableFuture<>();
            var unused = timer.completeOnTimeout(true, patienceNanos / 2, TimeUnit.NANOSECONDS)
                    .thenRun(() -> Daemons.start("stall", this::look));
        }
    }

    synchronized void stop() {
        stopped = true;
        timer.cancel(false);
    }

    private void look() {
        if (engine.failure().isPresent()) {
            return;
        }
        Map<History.Unfinished, Long> stillDue = new HashMap<>();
        boolean sawCollective = false;
        boolean sawMessage = false;
        for (History.Unfinished call : history.unfinished()) {
            boolean isMessage = call.sequence() == 0;
            // Later collectives only queue behind the first, and one message says enough.
            if (isMessage ? sawMessage : sawCollective) {
                continue;
            }
            sawMessage |= isMessage;
            sawCollective |= !isMessage;
            long waited = System.nanoTime() - call.issuedNanos();
            long next = due.getOrDefault(call, patienceNanos);
            stillDue.put(call, waited < next ? next : 2 * waited);
            if (waited >= next) {
                Optional<String> cause =
                        isMessage ? Optional.of("its other end has not come") : engine.absentees(call.sequence());
                cause.ifPresent(words -> warn(call, waited, words));
            }
        }
        due = stillDue;
        lookLater();
    }

    private void warn(History.Unfinished call, long waitedNanos, String cause) {
        String warning = String.format(
                Locale.ROOT,
                "%s has waited %.1f s on %s: %s. It times out after %s s",
                call.call(),
                waitedNanos / 1e9,
                spec,
                cause,
                spec.timeout().toMillis() / 1000.0);
        LOG.log(Level.WARNING, warning);
        listener.accept(warning);
    }
}
