package io.lockstep.spark.internal.reduce;

import io.lockstep.ReduceOp;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;

/** MIN, MAX and the bitwise ops, on each value's {@linkplain ElementType#readKey key}. */
final class KeyFold implements Accumulator {
    private final ElementType type;
    private final ReduceOp op;
    private final long[] keys;

    KeyFold(ElementType type, ReduceOp op, int length) {
        this.type = type;
        this.op = op;
        this.keys = new long[length];
        Arrays.fill(keys, identity(op));
    }

    static long identity(ReduceOp op) {
        return switch (op) {
            case MIN -> Long.MAX_VALUE;
            case MAX -> Long.MIN_VALUE;
            case BAND -> -1;
            default -> 0;
        };
    }

    @Override
    public void add(int element, SpecializedGetters values, int ordinal) {
        long key = type.readKey(values, ordinal);
        keys[element] = switch (op) {
            case MIN -> Math.min(keys[element], key);
            case MAX -> Math.max(keys[element], key);
            case BAND -> keys[element] & key;
            case BOR -> keys[element] | key;
            case BXOR -> keys[element] ^ key;
            case SUM, AVG, PRODUCT -> throw new IllegalStateException(op + " does not work on keys");
        };
    }

    @Override
    public Results reduce(Exchange exchange) {
        long[] reduced = exchange.reduce(keys, op);
        return (index, count) -> type.fromKey(reduced[index]);
    }
}
