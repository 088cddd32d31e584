package io.lockstep;

/** The element type of a {@link Tensor}. */
public enum DType {
    /** One byte: zero is false and anything else true. Reductions write 0 or 1. */
    BOOL(1),
    /** A signed byte. */
    INT8(1),
    /** An unsigned byte. */
    UINT8(1),
    /** A Java {@code short}. */
    INT16(2),
    /** A Java {@code int}. */
    INT32(4),
    /** A Java {@code long}. */
    INT64(8),
    /** IEEE 754 half precision. Reductions accumulate in float32 and round once. */
    FLOAT16(2),
    /** The upper half of a float32. Reductions accumulate in float32 and round once. */
    BFLOAT16(2),
    /** A Java {@code float}. */
    FLOAT32(4),
    /** A Java {@code double}. */
    FLOAT64(8);

    private final int byteSize;

    DType(int byteSize) {
        this.byteSize = byteSize;
    }

    /** Returns the bytes that one element takes. */
    public int byteSize() {
        return byteSize;
    }

    /** Returns whether this is one of the four floating-point types. */
    public boolean isFloatingPoint() {
        return this == FLOAT16 || this == BFLOAT16 || this == FLOAT32 || this == FLOAT64;
    }
}
