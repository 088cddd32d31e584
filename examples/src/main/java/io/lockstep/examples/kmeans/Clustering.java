package io.lockstep.examples.kmeans;

import java.io.Serializable;
import java.util.List;

/**
 * What k-means found.
 *
 * @param sizes how many rows are nearest to each centre
 * @param inertia the sum of each row's squared distance to its centre
 * @param converged whether the last step moved no row
 */
public record Clustering(List<double[]> centres, List<Long> sizes, double inertia, int steps, boolean converged)
        implements Serializable {}
