package io.lockstep.internal.tensor;

/** How one tensor is shared out among ranks: n / W elements to each, and one more to the first n % W. */
public final class Parts {
    private Parts() {}

    public static long count(long total, int rank, int size) {
        return total / size + (rank < total % size ? 1 : 0);
    }

    public static long start(long total, int rank, int size) {
        return total / size * rank + Math.min(rank, total % size);
    }
}
