package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Function;
import com.sun.jna.Memory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.Map;
import java.util.TreeMap;

/** The JVM turns SIGSEGV into NullPointerException, so a library that takes over a signal ends it sooner or later. */
final class Signals {
    private static final int LAST_SIGNAL = 64;
    private static final int SIGSEGV = 11;
    private static final int SIGACTION_BYTES = 152;
    private static final int FLAGS_OFFSET = 136;

    private static final int ROUNDS = 2_000_000;
    private static final int NULL_PERIOD = 100_000;

    record Handler(long address, int flags) {}

    interface Use {
        void run() throws Exception;
    }

    private Signals() {}

    static void assertUntouchedBy(Use use) throws Exception {
        installTheJvmsLateHandler();
        Map<Integer, Handler> before = handlers();
        assertThat(before.get(SIGSEGV).address()).isNotZero();
        use.run();
        handlers()
                .forEach((signal, handler) -> assertThat(handler)
                        .as("The handler of signal %d", signal)
                        .isEqualTo(before.get(signal)));
        assertThat(caughtNullPointers()).isEqualTo(ROUNDS / NULL_PERIOD);
    }

    /** It takes a real-time signal at the first use of a channel. */
    private static void installTheJvmsLateHandler() throws IOException {
        Pipe pipe = Pipe.open();
        pipe.sink().write(ByteBuffer.allocate(1));
        pipe.sink().close();
        pipe.source().close();
    }

    private static Map<Integer, Handler> handlers() {
        Function sigaction = Function.getFunction("c", "sigaction");
        Map<Integer, Handler> handlers = new TreeMap<>();
        try (Memory action = new Memory(SIGACTION_BYTES)) {
            for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
                // glibc refuses the two that it keeps for itself.
                if (sigaction.invokeInt(new Object[] {signal, null, action}) == 0) {
                    handlers.put(signal, new Handler(action.getLong(0), action.getInt(FLAGS_OFFSET)));
                }
            }
        }
        return handlers;
    }

    /** Nulls are rare, so that the compiled loop has no test for them and takes the fault. */
    private static int caughtNullPointers() {
        int[][] arrays = {new int[1], null};
        int caught = 0;
        for (int round = 1; round <= ROUNDS; round++) {
            try {
                arrays[round % NULL_PERIOD == 0 ? 1 : 0][0]++;
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        return caught;
    }
}
