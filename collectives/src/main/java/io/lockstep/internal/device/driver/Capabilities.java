package io.lockstep.internal.device.driver;

import io.lockstep.DType;
import io.lockstep.ReduceOp;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What a library can do on a device. {@code partsInPlace} says that the small side of an allGather or a reduceScatter
 * may be the rank's own part of the large one.
 */
public record Capabilities(Set<Reduction> reductions, Grouping grouping, boolean partsInPlace) {
    public record Reduction(DType dtype, ReduceOp op) {}

    /** What one vendor group can hold, from the least to the most. */
    public enum Grouping {
        /** Collectives are issued one by one. */
        NONE,
        COLLECTIVES,
        COLLECTIVES_AND_EXCHANGES
    }

    boolean reduces(DType dtype, ReduceOp op) {
        return reductions.contains(new Reduction(dtype, op));
    }

    /** Ranks may differ in hardware or release, and must all take the same path. */
    Capabilities sharedWith(Capabilities other) {
        return new Capabilities(
                reductions.stream().filter(other.reductions::contains).collect(Collectors.toSet()),
                Collections.min(List.of(grouping, other.grouping)),
                partsInPlace && other.partsInPlace);
    }
}
