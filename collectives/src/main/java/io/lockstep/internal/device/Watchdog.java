package io.lockstep.internal.device;

import io.lockstep.Device;
import io.lockstep.internal.Daemons;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** A thread for each device that has groups. It runs their checks, so that a call needs no timer of its own. */
final class Watchdog {
    private static final long PERIOD_NANOS = 20_000_000;
    // Guarded by the class. A device's thread runs for as long as the device has an entry.
    private static final Map<Device, Set<Runnable>> CHECKS = new HashMap<>();

    private Watchdog() {}

    /** The check must not block or throw. */
    static synchronized void add(Device device, Runnable check) {
        if (!CHECKS.containsKey(device)) {
            Daemons.startShared(device + "-watchdog", () -> loop(device));
        }
        CHECKS.computeIfAbsent(device, any -> new HashSet<>()).add(check);
    }

    static synchronized void remove(Device device, Runnable check) {
        Objects.requireNonNull(CHECKS.get(device)).remove(check);
    }

    private static void loop(Device device) {
        while (runChecks(device)) {
            LockSupport.parkNanos(PERIOD_NANOS);
        }
    }

    private static boolean runChecks(Device device) {
        List<Runnable> checks = checksOf(device);
        checks.forEach(Runnable::run);
        return !checks.isEmpty();
    }

    private static synchronized List<Runnable> checksOf(Device device) {
        List<Runnable> checks = List.copyOf(CHECKS.getOrDefault(device, Set.of()));
        if (checks.isEmpty()) {
            CHECKS.remove(device);
        }
        return checks;
    }
}
