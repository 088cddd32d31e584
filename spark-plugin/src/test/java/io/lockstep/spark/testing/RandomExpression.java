package io.lockstep.spark.testing;

import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** SQL expressions of random types. Their values, and their nulls at every depth, follow from the column {@code id}. */
public final class RandomExpression {
    private static final List<String> LEAVES = List.of(
            "# > 0",
            "cast(# % 128 as tinyint)",
            "cast(# % 32768 as smallint)",
            "#",
            "xxhash64(#)",
            "cast(# / 7 as float)",
            "element_at(array(double('NaN'), double('-inf'), -0.0D, # / 3), pmod(#, 4) + 1)",
            "cast(# % 1000 / 8 as decimal(9, 3))",
            "cast(xxhash64(#) as decimal(38, 12))",
            "repeat('é字', pmod(#, 9))",
            "cast(repeat('b', pmod(#, 20)) as binary)",
            "date_from_unix_date(# % 20000)",
            "timestamp_seconds(#)",
            "make_dt_interval(0, 0, # % 1000)",
            "make_ym_interval(# % 100)",
            "null");

    private final Random random;

    public RandomExpression(Random random) {
        this.random = random;
    }

    /** Returns an expression whose type is nested at most {@code depth} deep. */
    public String next(int depth) {
        return type(depth).get();
    }

    // A type supplies any number of expressions, which differ in their values.
    private Supplier<String> type(int depth) {
        Supplier<String> value = depth == 0 || random.nextInt(3) == 0 ? leaf() : nested(depth);
        return () -> "if(pmod(" + hash() + ", 5) = 0, null, " + value.get() + ")";
    }

    private Supplier<String> leaf() {
        String leaf = LEAVES.get(random.nextInt(LEAVES.size()));
        return () -> leaf.replace("#", hash());
    }

    private Supplier<String> nested(int depth) {
        Supplier<String> one = type(depth - 1);
        Supplier<String> other = type(depth - 1);
        return switch (random.nextInt(3)) {
            case 0 -> () -> "slice(array(" + one.get() + ", " + one.get() + "), 1, pmod(" + hash() + ", 3))";
            case 1 -> () -> "map('k', " + one.get() + ", string(id), " + one.get() + ")";
            default -> () -> "named_struct('one', " + one.get() + ", 'other', " + other.get() + ")";
        };
    }

    private String hash() {
        return "hash(id, " + random.nextInt(1 << 20) + ")";
    }
}
