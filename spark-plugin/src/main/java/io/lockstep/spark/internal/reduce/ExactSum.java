package io.lockstep.spark.internal.reduce;

import io.lockstep.ReduceOp;
import java.math.BigInteger;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.jspecify.annotations.Nullable;

/**
 * Sums of integers and of unscaled decimals, with no overflow on the way, so that the result does not depend on how
 * rows are divided. A sum crosses the group as 32-bit digits, each in a long that has room for every rank's carry.
 */
final class ExactSum implements Accumulator {
    private static final long DIGIT_MASK = (1L << Integer.SIZE) - 1;

    /** Turns an exact total of {@code count} values into the column's result. */
    @FunctionalInterface
    interface Finisher {
        @Nullable
        Object apply(BigInteger total, long count);
    }

    private final ElementType type;
    private final Finisher finisher;

    // An element's sum is the two together. The second takes only what a long cannot.
    private final long[] small;
    private final BigInteger[] large;

    ExactSum(ElementType type, Finisher finisher, int length) {
        this.type = type;
        this.finisher = finisher;
        this.small = new long[length];
        this.large = new BigInteger[length];
        Arrays.fill(large, BigInteger.ZERO);
    }

    @Override
    public void add(int element, SpecializedGetters values, int ordinal) {
        if (type.isWide()) {
            large[element] = large[element].add(type.readUnscaled(values, ordinal));
            return;
        }
        long value = type.readKey(values, ordinal);
        long sum = small[element] + value;
        boolean overflowed = ((small[element] ^ sum) & (value ^ sum)) < 0;
        if (overflowed) {
            large[element] = large[element].add(BigInteger.valueOf(small[element]));
        }
        small[element] = overflowed ? value : sum;
    }

    @Override
    public Results reduce(Exchange exchange) {
        BigInteger[] sums = new BigInteger[small.length];
        Arrays.setAll(sums, element -> large[element].add(BigInteger.valueOf(small[element])));
        // A digit for each 32 bits of a value, and a signed top one for what up to 2^63 values carry into it.
        long[][] digits = new long[type.isWide() ? 5 : 3][];
        long[] own = new long[sums.length];
        for (int place = 0; place < digits.length; place++) {
            int shift = place * Integer.SIZE;
            long mask = place == digits.length - 1 ? -1 : DIGIT_MASK;
            Arrays.setAll(own, element -> sums[element].shiftRight(shift).longValue() & mask);
            digits[place] = exchange.reduce(own, ReduceOp.SUM);
        }
        return (index, count) -> {
            BigInteger total = BigInteger.ZERO;
            for (int place = digits.length - 1; place >= 0; place--) {
                total = total.shiftLeft(Integer.SIZE).add(BigInteger.valueOf(digits[place][index]));
            }
            return finisher.apply(total, count);
        };
    }
}
