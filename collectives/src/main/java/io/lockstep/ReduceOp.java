package io.lockstep;

/** How the ranks' values are combined, element by element. Every rank gets the same bits. */
public enum ReduceOp {
    /** Integers wrap on overflow. On BOOL this is OR. */
    SUM,
    /** Integers wrap on overflow. On BOOL this is AND. */
    PRODUCT,
    /** NaN if any value is NaN, and -0.0 is below 0.0. On BOOL this is AND. */
    MIN,
    /** NaN if any value is NaN, and -0.0 is below 0.0. On BOOL this is OR. */
    MAX,
    /** {@link #SUM} divided by the number of ranks. Integers truncate towards zero. Refused on BOOL. */
    AVG,
    /** Bitwise and. Refused on floating-point types. */
    BAND,
    /** Bitwise or. Refused on floating-point types. */
    BOR,
    /** Bitwise exclusive or. Refused on floating-point types. */
    BXOR
}
