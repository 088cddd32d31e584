package io.lockstep.spark.internal.reduce;

import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.jspecify.annotations.Nullable;

/** A rank's running results for the elements of one column. Each starts at its op's identity, so empty ranks fit in. */
interface Accumulator {
    /** Takes the value at {@code ordinal} of a row or an array, which is not null, into an element. */
    void add(int element, SpecializedGetters values, int ordinal);

    /** Combines all ranks' accumulators. Every rank makes the same collective calls, whatever its data. */
    Results reduce(Exchange exchange);

    /** The reduced elements that this rank keeps. */
    @FunctionalInterface
    interface Results {
        /** Returns an element in Spark's internal form, given how many values went into it, which is at least one. */
        @Nullable
        Object get(int index, long count);
    }
}
