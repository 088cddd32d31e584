package io.lockstep.examples.logistic;

import java.io.Serializable;
import java.util.List;

/**
 * What the regression found.
 *
 * @param weights one for each feature, in the input's own units, and then the intercept
 * @param objective the summed log loss plus half the squared standardised weights; not finite after an overflow
 * @param right how many rows the model puts in their own class
 */
public record Model(List<Double> weights, double objective, long right, int steps, boolean converged)
        implements Serializable {}
