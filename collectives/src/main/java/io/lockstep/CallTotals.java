package io.lockstep;

/** What one rank's calls of one kind add up to. Immutable. */
public interface CallTotals {
    /** Returns how many have finished, well or not. */
    long calls();

    /** Returns the sum of their {@link CallRecord#bytes()}. */
    long bytes();
}
