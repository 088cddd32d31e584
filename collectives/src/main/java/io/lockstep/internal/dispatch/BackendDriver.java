package io.lockstep.internal.dispatch;

import io.lockstep.CallKind;
import io.lockstep.CollectiveException;
import io.lockstep.ProcessGroup;
import io.lockstep.internal.Daemons;
import io.lockstep.internal.Guard;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.call.Kinds;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.cpu.CpuOptions;
import io.lockstep.spi.Backend;
import io.lockstep.spi.Transfer;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs collectives on a back end other than cpu, fills its gaps, and ends its waits when the group fails. */
final class BackendDriver {
    private static final System.Logger LOG = System.getLogger(BackendDriver.class.getName());
    private static final Set<String> LOGGED_GAPS = ConcurrentHashMap.newKeySet();
    private static final long WATCH_MILLIS = 20;

    private final GroupSpec spec;
    private final Backend backend;
    private final ProcessGroup hostGroup;
    private final Dispatcher group;
    private final Turn turn;
    private final Derived derived;
    private final boolean reproducible;
    private final ScheduledThreadPoolExecutor watcher = new ScheduledThreadPoolExecutor(1, Daemons.named("watch"));
    private final Guard guard;

    BackendDriver(GroupSpec spec, Backend backend, ProcessGroup hostGroup, Dispatcher group) {
        this.spec = spec;
        this.backend = backend;
        this.hostGroup = hostGroup;
        this.group = group;
        this.turn = backend instanceof SharedDevice shared ? shared.turn() : new Turn();
        this.derived = new Derived(spec, backend, hostGroup, group.allocator());
        this.reproducible = new CpuOptions(spec.options()).reproducible();
        this.guard = new Guard(() -> {
            watcher.shutdown();
            backend.close();
        });
        watcher.setRemoveOnCancelPolicy(true);
    }

    Turn turn() {
        return turn;
    }

    void run(List<Operation> calls) {
        String first = calls.get(0).toString();
        long sequence = calls.get(0).sequence();
        watched(
                () -> group.timeOut(first, sequence, spec.timeout()),
                () -> turn.runTogether(
                        hostGroup,
                        group::requireHealthy,
                        () -> runOrDerive(calls.stream().map(BorrowedCall::of).toList())));
    }

    /** Runs sends and receives whose other ends run now too. The caller has the turn. */
    void transfer(List<Operation> messages) {
        String what = messages.toString();
        watched(
                () -> group.abort(what + " timed out after " + spec.timeout().toMillis() / 1000.0 + " s"),
                () -> backend.transfer(legs(messages, CallKind.SEND), legs(messages, CallKind.RECV)));
    }

    private static List<Transfer> legs(List<Operation> messages, CallKind kind) {
        return messages.stream()
                .filter(message -> message.kind() == kind)
                .<Transfer>map(message -> new Mover.Leg(
                        message.peer(), Objects.requireNonNull(message.sample()).borrow()))
                .toList();
    }

    private void watched(Runnable timeOut, Runnable action) {
        if (!guard.tryPin()) {
            throw new IllegalStateException("The group is closed");
        }
        long start = System.nanoTime();
        Future<?> watch = watcher.scheduleWithFixedDelay(
                () -> watch(timeOut, start), WATCH_MILLIS, WATCH_MILLIS, TimeUnit.MILLISECONDS);
        try {
            if (backend instanceof SharedDevice shared) {
                shared.runAsOwn(action);
            } else {
                action.run();
            }
        } finally {
            watch.cancel(false);
            guard.unpin();
        }
    }

    private void runOrDerive(List<BorrowedCall> calls) {
        List<BorrowedCall> supported = new ArrayList<>();
        for (BorrowedCall call : calls) {
            boolean needsOurKernels = reproducible && Kinds.reduces(call.kind());
            if (!needsOurKernels && backend.supports(call)) {
                supported.add(call);
                continue;
            }
            flush(supported);
            if (!needsOurKernels && LOGGED_GAPS.add(spec.backend())) {
                LOG.log(
                        Level.INFO,
                        "Back end '" + spec.backend() + "' lacks " + describe(call)
                                + ". Lockstep builds that, and all else that it lacks, from transfers, and reduces on the host");
            }
            derived.run(call);
        }
        flush(supported);
    }

    private static String describe(BorrowedCall call) {
        return call.kind() + (Kinds.reduces(call.kind()) ? " with " + call.op() + " of " + call.dtype() : "");
    }

    private void flush(List<BorrowedCall> supported) {
        if (!supported.isEmpty()) {
            backend.run(List.copyOf(supported));
            supported.clear();
        }
    }

    private void watch(Runnable timeOut, long start) {
        if (guard.isClosed()) {
            release("the group was closed during a call");
            return;
        }
        if (System.nanoTime() - start > spec.timeout().toNanos()) {
            timeOut.run();
        }
        Optional<CollectiveException> failure = group.failure();
        failure.ifPresent(reported -> release(String.valueOf(reported.getMessage())));
    }

    /** The back end may be waiting in a call on its host group, which does not hear of this group's failure. */
    private void release(String reason) {
        hostGroup.abort(reason);
        backend.abort(reason);
    }

    Map<String, Long> bytesSent() {
        return backend.bytesSent();
    }

    /** For a failure outside a call, which may leave a copy waiting for the device. */
    void abort(String reason) {
        if (guard.tryPin()) {
            try {
                backend.abort(reason);
            } finally {
                guard.unpin();
            }
        }
    }

    void close() {
        group.failure().ifPresent(failure -> abort(String.valueOf(failure.getMessage())));
        guard.close();
    }
}
