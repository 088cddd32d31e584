package io.lockstep.examples.train;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;

/**
 * What one rank has after training.
 *
 * @param parameters in the order that {@link Net} gives
 * @param loss the mean cross-entropy of all ranks' rows
 * @param right how many of those rows have their own class as the likeliest
 */
public record Replica(List<float[]> parameters, double loss, long right) implements Serializable {
    boolean hasTheWeightsOf(Replica other) {
        return Arrays.deepEquals(parameters.toArray(), other.parameters.toArray());
    }
}
