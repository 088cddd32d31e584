package io.lockstep.examples.support;

import java.math.BigDecimal;

/** Words the numbers of a result. */
public final class Numbers {
    private Numbers() {}

    /** Returns all of a number's digits, with no exponent. The input is finite, so anything else is an overflow. */
    public static String plain(double value) {
        if (!Double.isFinite(value)) {
            throw new UsageException("the values are so large that their squares overflow: scale them down");
        }
        return BigDecimal.valueOf(value).stripTrailingZeros().toPlainString();
    }
}
