package io.lockstep;

import java.io.Serializable;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Who sends to whom in a permute, with the meaning of XLA's collective_permute: sources are unique, targets are unique,
 * and both self pairs and no pairs at all are legal. Immutable.
 */
public final class Permutation implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Stands for "no rank" in {@link #targetOf} and {@link #sourceOf}. */
    public static final int NOBODY = -1;

    // Null for a shift, whose pairs depend on the world size.
    private final int @Nullable [][] pairs;
    private final long shift;

    private Permutation(int @Nullable [][] pairs, long shift) {
        this.pairs = pairs;
        this.shift = shift;
    }

    /** Returns the permutation that sends from rank r to rank (r + distance) mod W, for any W. */
    public static Permutation shift(int distance) {
        return new Permutation(null, distance);
    }

    /** Returns the permutation of these pairs, each of them {@code {source, target}}. */
    public static Permutation of(int[]... pairs) {
        Set<Integer> sources = new HashSet<>();
        Set<Integer> targets = new HashSet<>();
        int[][] copy = new int[pairs.length][];
        for (int i = 0; i < pairs.length; i++) {
            int[] pair = pairs[i].clone();
            if (pair.length != 2 || pair[0] < 0 || pair[1] < 0) {
                throw new IllegalArgumentException("Invalid pair " + Arrays.toString(pair)
                        + ": give each pair as {source, target}, with ranks of 0 or more");
            }
            if (!sources.add(pair[0])) {
                throw new IllegalArgumentException("Repeated source " + pair[0] + " in " + Arrays.deepToString(pairs)
                        + ": a rank sends to one target at most; use broadcast to reach several");
            }
            if (!targets.add(pair[1])) {
                throw new IllegalArgumentException("Repeated target " + pair[1] + " in " + Arrays.deepToString(pairs)
                        + ": a rank receives from one source at most; use gather to hear from several");
            }
            copy[i] = pair;
        }
        Arrays.sort(copy, (left, right) -> Integer.compare(left[0], right[0]));
        return new Permutation(copy, 0);
    }

    /** Returns the permutation that sends everything back. */
    public Permutation inverse() {
        if (pairs == null) {
            return new Permutation(null, -shift);
        }
        return of(Arrays.stream(pairs).map(pair -> new int[] {pair[1], pair[0]}).toArray(int[][]::new));
    }

    /**
     * Returns the rank that {@code rank} sends to in a world of {@code size}, or {@link #NOBODY}.
     *
     * @throws IllegalArgumentException if {@code rank}, or a rank in any pair, is outside that world
     */
    public int targetOf(int rank, int size) {
        return partner(rank, size, 0, shift);
    }

    /**
     * Returns the rank that sends to {@code rank} in a world of {@code size}, or {@link #NOBODY}.
     *
     * @throws IllegalArgumentException if {@code rank}, or a rank in any pair, is outside that world
     */
    public int sourceOf(int rank, int size) {
        return partner(rank, size, 1, -shift);
    }

    private int partner(int rank, int size, int side, long distance) {
        if (rank < 0 || rank >= size) {
            throw new IllegalArgumentException("Invalid rank " + rank + ": ranks run from 0 to " + (size - 1));
        }
        if (pairs == null) {
            return Math.floorMod(rank + distance, size);
        }
        int partner = NOBODY;
        for (int[] pair : pairs) {
            if (pair[0] >= size || pair[1] >= size) {
                throw new IllegalArgumentException("Invalid pair (" + pair[0] + ", " + pair[1] + ") for " + size
                        + " ranks: ranks run from 0 to " + (size - 1));
            }
            if (pair[side] == rank) {
                partner = pair[1 - side];
            }
        }
        return partner;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Permutation that && shift == that.shift && Arrays.deepEquals(pairs, that.pairs);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.deepHashCode(pairs) + Long.hashCode(shift);
    }

    @Override
    public String toString() {
        if (pairs == null) {
            return "shift(" + shift + ")";
        }
        StringJoiner text = new StringJoiner(", ", "[", "]");
        for (int[] pair : pairs) {
            text.add("(" + pair[0] + ", " + pair[1] + ")");
        }
        return text.toString();
    }
}
