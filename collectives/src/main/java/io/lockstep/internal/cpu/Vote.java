package io.lockstep.internal.cpu;

import java.nio.ByteBuffer;

/** A {@code lockstep_vote}. A rank casts it, and once the engine has counted it, it holds what all ranks said. */
public final class Vote {
    private static final int MODE = 0;
    private static final int AGREED = 4;
    private static final int LEAST = 8;
    private static final int ANY = 16;
    private static final int BYTES = ANY + 3 * Long.BYTES;

    private final Descriptor descriptor = new Descriptor();
    private final ByteBuffer fields = descriptor.clear(BYTES);

    /** What becomes of ranks whose calls differ. Either all ranks are strict, or none is. */
    public enum Mode {
        /** The group fails. */
        STRICT,
        /** {@link #isAgreed()} says no. */
        TENTATIVE,
        /** Likewise, and this rank counts as having no calls. Those that it gives only describe it in errors. */
        ABSTAIN
    }

    public Vote cast(Mode mode, long least, long any0, long any1, long any2) {
        fields.putInt(MODE, Engine.code(mode)).putLong(LEAST, least);
        fields.putLong(ANY, any0).putLong(ANY + Long.BYTES, any1).putLong(ANY + 2 * Long.BYTES, any2);
        return this;
    }

    public boolean isAgreed() {
        return fields.getInt(AGREED) != 0;
    }

    public long least() {
        return fields.getLong(LEAST);
    }

    /** Returns the bits that any rank has set in one of the three words. */
    public long any(int word) {
        return fields.getLong(ANY + word * Long.BYTES);
    }

    long address() {
        return descriptor.address();
    }
}
