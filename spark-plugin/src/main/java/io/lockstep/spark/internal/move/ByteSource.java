package io.lockstep.spark.internal.move;

/** A stream of bytes that hands out a chunk at a time. Rows may straddle chunks, so no row is too large for a batch. */
public abstract class ByteSource {
    private byte[] chunk = new byte[0];
    private int position;
    private int limit;

    /** Calls {@link #serve} with the next chunk, which may be empty, or returns false at the end of the stream. */
    abstract boolean advance();

    final void serve(byte[] bytes, int length) {
        chunk = bytes;
        position = 0;
        limit = length;
    }

    /** Fills the start of {@code target}, and returns how far: less than {@code length} only at the stream's end. */
    final int read(byte[] target, int length) {
        int filled = 0;
        while (filled < length && (position < limit || advance())) {
            int count = Math.min(length - filled, limit - position);
            System.arraycopy(chunk, position, target, filled, count);
            position += count;
            filled += count;
        }
        return filled;
    }
}
