package io.lockstep;

/**
 * What one rank's calls of one kind add up to. Immutable.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface CallTotals {
    /** Returns how many have finished, well or not. */
    long calls();

    /** Returns the sum of their {@link CallRecord#bytes()}. */
    long bytes();
}
