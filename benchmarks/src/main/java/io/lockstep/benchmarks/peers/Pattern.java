package io.lockstep.benchmarks.peers;

import io.lockstep.Tensor;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The benchmark's data: small whole numbers, whose sums every type holds exactly. It repeats, so one tile stands for
 * all.
 */
final class Pattern {
    private static final int PERIOD = 101;
    private static final int STRIDE = 17;
    private static final int MOST_PERIODS = 500;

    private Pattern() {}

    static void fill(Tensor tensor, int rank) {
        float[] tile = tile(tensor, 0, rank);
        for (long at = 0; at < tensor.count(); at += tile.length) {
            float[] values = Arrays.copyOf(tile, (int) Math.min(tile.length, tensor.count() - at));
            tensor.slice(at, values.length).copyFrom(values);
        }
    }

    /** Expects the sum of those ranks' inputs, from their element {@code first} on. */
    static void expect(Tensor tensor, long first, int... ranks) {
        float[] tile = tile(tensor, first, ranks);
        for (long at = 0; at < tensor.count(); at += tile.length) {
            float[] found =
                    tensor.slice(at, Math.min(tile.length, tensor.count() - at)).toFloatArray();
            int wrong = Arrays.mismatch(found, 0, found.length, tile, 0, found.length);
            if (wrong >= 0) {
                throw new IllegalStateException(
                        "Wrong value " + found[wrong] + " at " + (at + wrong) + " of " + tensor);
            }
        }
    }

    private static float[] tile(Tensor tensor, long first, int... ranks) {
        float[] tile = new float[(int) Math.min(tensor.count(), PERIOD * MOST_PERIODS)];
        for (int rank : ranks) {
            IntStream.range(0, tile.length)
                    .forEach(i -> tile[i] += (float) ((first + i + (long) STRIDE * rank) % PERIOD));
        }
        return tile;
    }
}
