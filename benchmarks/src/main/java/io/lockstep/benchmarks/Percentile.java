package io.lockstep.benchmarks;

import java.util.List;

/** Benchmarks report percentiles, since a stray pause moves a mean. */
public final class Percentile {
    private Percentile() {}

    public static double of(List<Double> samples, int percent) {
        return samples.stream().sorted().toList().get(samples.size() * percent / 100);
    }
}
