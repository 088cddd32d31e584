package io.lockstep.internal.call;

import io.lockstep.CallKind;

/** The shape of each kind of call. */
public final class Kinds {
    private Kinds() {}

    public static boolean isMessage(CallKind kind) {
        return kind == CallKind.SEND || kind == CallKind.RECV;
    }

    /** Whether the input has a part for each rank. For a scatter, that is on the root alone. */
    public static boolean hasInputParts(CallKind kind) {
        return kind == CallKind.REDUCE_SCATTER || kind == CallKind.SCATTER || kind == CallKind.ALL_TO_ALL;
    }

    /** Whether the output has a part for each rank. For a gather, that is on the root alone. */
    public static boolean hasOutputParts(CallKind kind) {
        return kind == CallKind.ALL_GATHER || kind == CallKind.GATHER || kind == CallKind.ALL_TO_ALL;
    }

    public static boolean reduces(CallKind kind) {
        return switch (kind) {
            case ALL_REDUCE, REDUCE, REDUCE_SCATTER, SCAN, EXCLUSIVE_SCAN -> true;
            default -> false;
        };
    }
}
