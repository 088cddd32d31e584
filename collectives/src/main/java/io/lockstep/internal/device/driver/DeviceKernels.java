package io.lockstep.internal.device.driver;

import io.lockstep.DType;

/** The arithmetic that keeps a reduction on a device whose library lacks it. Calls only queue their work. */
public interface DeviceKernels {
    /** Queues a conversion by value, between INT32 and BOOL, UINT8 or INT16. The two ranges are apart. */
    void convert(long to, DType toType, long from, DType fromType, long count, long stream);

    /** Returns whether {@link #divide} takes the type. */
    boolean divides(DType dtype);

    /** Queues a division in place. Integers truncate towards zero. */
    void divide(long address, DType dtype, long count, int divisor, long stream);
}
