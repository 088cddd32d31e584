package io.lockstep.internal.device.driver;

import io.lockstep.Device;
import io.lockstep.internal.device.driver.Accelerator.Deadline;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The groups on a device. Its memory belongs to no one of them, so together they say how long a wait for it may last.
 */
final class Tenants {
    private static final Duration TIMEOUT_WITHOUT_GROUP = Duration.ofMinutes(30);
    private static final ThreadLocal<@Nullable Tenant> CALLER = new ThreadLocal<>();

    private final Device device;
    private final Set<Tenant> open = ConcurrentHashMap.newKeySet();

    Tenants(Device device) {
        this.device = device;
    }

    void add(Tenant tenant) {
        open.add(tenant);
    }

    void remove(Tenant tenant) {
        open.remove(tenant);
    }

    /** The waits of a group's own call are for that group alone to end. */
    static void runAs(Tenant tenant, Runnable call) {
        CALLER.set(tenant);
        try {
            call.run();
        } finally {
            CALLER.remove();
        }
    }

    /** Lasts for as long as any of the present groups would allow. */
    Deadline deadline() {
        long start = System.nanoTime();
        Tenant caller = CALLER.get();
        List<Tenant> judges = caller != null ? List.of(caller) : List.copyOf(open);
        return () -> {
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            if (waited.compareTo(Accelerator.GRACE) < 0) {
                return Optional.empty();
            }
            if (!judges.isEmpty()
                    && judges.stream().allMatch(each -> each.abortReason().isPresent())) {
                return Optional.of("The memory of " + device + " does not answer, and its group has ended: "
                        + judges.get(0).abortReason().orElseThrow());
            }
            Duration limit = judges.stream()
                    .map(Tenant::timeout)
                    .max(Comparator.naturalOrder())
                    .orElse(TIMEOUT_WITHOUT_GROUP);
            return waited.compareTo(limit) > 0
                    ? Optional.of("A wait for the memory of " + device + " timed out after " + limit.toMillis() / 1000.0
                            + " s")
                    : Optional.empty();
        };
    }
}
