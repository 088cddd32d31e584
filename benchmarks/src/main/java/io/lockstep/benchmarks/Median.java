package io.lockstep.benchmarks;

import java.util.List;

/** The middle sample, which a stray pause does not move. */
final class Median {
    private Median() {}

    static double of(List<Double> samples) {
        return samples.stream().sorted().toList().get(samples.size() / 2);
    }
}
