package io.lockstep.spi;

import io.lockstep.Tensor;

/**
 * One send or receive of {@link Backend#transfer}. The tensor is on the group's device, and lent for that call.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface Transfer {
    /** Returns the rank at the other end. */
    int peer();

    /** Returns what to send, or what to fill. */
    Tensor tensor();
}
