package io.lockstep.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.CollectiveException;
import java.util.ArrayList;
import java.util.List;

/** The answer to a {@link Request}. Its first word is a status. A failure adds the rank to blame, and its message. */
final class Reply {
    private static final int OK = 0;
    private static final int BAD_ARGUMENT = 1;
    private static final int BAD_STATE = 2;
    private static final int FAILED = 3;
    private static final int NOBODY = -1;

    final List<Long> words = new ArrayList<>();
    final List<byte[]> blobs = new ArrayList<>();

    static Reply ok() {
        return new Reply().add(OK);
    }

    static Reply refused(IllegalArgumentException refusal) {
        return new Reply().add(BAD_ARGUMENT).add(NOBODY).add(String.valueOf(refusal.getMessage()));
    }

    static Reply refused(IllegalStateException refusal) {
        return new Reply().add(BAD_STATE).add(NOBODY).add(String.valueOf(refusal.getMessage()));
    }

    static Reply failed(CollectiveException failure) {
        return new Reply().add(FAILED).add(failure);
    }

    Reply add(long word) {
        words.add(word);
        return this;
    }

    Reply add(String text) {
        return add(text.getBytes(UTF_8));
    }

    Reply add(byte[] blob) {
        blobs.add(blob);
        return this;
    }

    Reply addAll(List<byte[]> more) {
        blobs.addAll(more);
        return this;
    }

    Reply add(CollectiveException failure) {
        return add(failure.failedRank().orElse(NOBODY)).add(String.valueOf(failure.getMessage()));
    }
}
