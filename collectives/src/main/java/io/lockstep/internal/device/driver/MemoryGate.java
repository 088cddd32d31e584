package io.lockstep.internal.device.driver;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps allocating and freeing apart from communication among ranks that share this process. A vendor maps their
 * devices into each other, and then a memory call waits for the peers' kernels, which may wait for this rank's.
 */
final class MemoryGate {
    // Above zero it counts launches under way, and below zero memory calls.
    private static final AtomicInteger STATE = new AtomicInteger();

    private MemoryGate() {}

    static boolean tryBeginLaunch() {
        return STATE.getAndUpdate(state -> state >= 0 ? state + 1 : state) >= 0;
    }

    static void endLaunch() {
        STATE.decrementAndGet();
    }

    /** Returns a step that makes the call once no launch is under way. */
    static DeviceTask.Step around(Runnable memoryCall) {
        return () -> {
            if (STATE.getAndUpdate(state -> state <= 0 ? state - 1 : state) > 0) {
                return false;
            }
            try {
                memoryCall.run();
                return true;
            } finally {
                STATE.incrementAndGet();
            }
        };
    }
}
