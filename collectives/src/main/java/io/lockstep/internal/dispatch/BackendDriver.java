package io.lockstep.internal.dispatch;

import io.lockstep.CollectiveException;
import io.lockstep.ProcessGroup;
import io.lockstep.internal.Guard;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.call.Kinds;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.cpu.CpuOptions;
import io.lockstep.spi.Backend;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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
    private final Derived derived;
    private final boolean reproducible;
    private final ScheduledThreadPoolExecutor watcher = new ScheduledThreadPoolExecutor(1, Daemons.named("watch"));
    private final Guard guard;

    BackendDriver(GroupSpec spec, Backend backend, ProcessGroup hostGroup, Dispatcher group) {
        this.spec = spec;
        this.backend = backend;
        this.hostGroup = hostGroup;
        this.group = group;
        this.derived = new Derived(spec, backend, group.allocator());
        this.reproducible = new CpuOptions(spec.options()).reproducible();
        this.guard = new Guard(() -> {
            watcher.shutdown();
            backend.close();
        });
        watcher.setRemoveOnCancelPolicy(true);
    }

    void run(List<Operation> calls) {
        if (!guard.tryPin()) {
            throw new IllegalStateException("The group is closed");
        }
        String first = calls.get(0).toString();
        long sequence = calls.get(0).sequence();
        long start = System.nanoTime();
        Future<?> watch = watcher.scheduleWithFixedDelay(
                () -> watch(first, sequence, start), WATCH_MILLIS, WATCH_MILLIS, TimeUnit.MILLISECONDS);
        try {
            runOrDerive(calls.stream().map(BorrowedCall::of).toList());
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
            if (!needsOurKernels && LOGGED_GAPS.add(spec.backend() + call.kind())) {
                LOG.log(
                        Level.INFO,
                        "Back end '" + spec.backend() + "' lacks " + call.kind() + " of " + call.dtype()
                                + ", so Lockstep builds it from transfers");
            }
            derived.run(call);
        }
        flush(supported);
    }

    private void flush(List<BorrowedCall> supported) {
        if (!supported.isEmpty()) {
            backend.run(List.copyOf(supported));
            supported.clear();
        }
    }

    private void watch(String call, long sequence, long start) {
        if (guard.isClosed()) {
            release("the group was closed during a call");
            return;
        }
        if (System.nanoTime() - start > spec.timeout().toNanos()) {
            group.timeOut(call, sequence, spec.timeout());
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

    void close() {
        guard.close();
    }
}
