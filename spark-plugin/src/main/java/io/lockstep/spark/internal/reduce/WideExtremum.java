package io.lockstep.spark.internal.reduce;

import io.lockstep.ReduceOp;
import java.math.BigInteger;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;

/**
 * MIN and MAX of decimals that need two words. The ranks agree on the best high word, and then those that hold it
 * compete on the low word.
 */
final class WideExtremum implements Accumulator {
    private final ElementType type;
    private final ReduceOp op;
    private final long[] high;

    // With the top bit flipped, so that the signed order of these is the unsigned order of the words.
    private final long[] low;

    WideExtremum(ElementType type, ReduceOp op, int length) {
        this.type = type;
        this.op = op;
        this.high = new long[length];
        Arrays.fill(high, KeyFold.identity(op));
        this.low = high.clone();
    }

    @Override
    public void add(int element, SpecializedGetters values, int ordinal) {
        BigInteger value = type.readUnscaled(values, ordinal);
        long highWord = value.shiftRight(Long.SIZE).longValue();
        long lowWord = value.longValue() ^ Long.MIN_VALUE;
        int order =
                highWord == high[element] ? Long.compare(lowWord, low[element]) : Long.compare(highWord, high[element]);
        if (op == ReduceOp.MIN ? order < 0 : order > 0) {
            high[element] = highWord;
            low[element] = lowWord;
        }
    }

    @Override
    public Results reduce(Exchange exchange) {
        long[] bestHigh = exchange.unscattered().reduce(high, op);
        long[] candidates = new long[low.length];
        Arrays.setAll(candidates, element -> high[element] == bestHigh[element] ? low[element] : KeyFold.identity(op));
        long[] bestLow = exchange.reduce(candidates, op);
        return (index, count) -> type.fromUnscaled(BigInteger.valueOf(bestHigh[exchange.offset() + index])
                .shiftLeft(Long.SIZE)
                .add(BigInteger.valueOf(bestLow[index]).subtract(BigInteger.valueOf(Long.MIN_VALUE))));
    }
}
