package io.lockstep.internal.call;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Up to 8 letters in a call's signature. They keep calls apart that move the same bytes for different ends. */
public final class Label {
    public static final long NONE = 0;
    public static final long OBJECTS = of("objects");
    public static final long SIZES = of("sizes");
    public static final long SPLIT = of("split");

    private Label() {}

    public static long of(String text) {
        return ByteBuffer.wrap(Arrays.copyOf(text.getBytes(UTF_8), Long.BYTES))
                .order(ByteOrder.nativeOrder())
                .getLong();
    }
}
