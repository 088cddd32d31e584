package io.lockstep.examples.logistic;

import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.RealMatrix;
import org.apache.commons.math3.linear.RealVector;

/** The log loss at some weights, with its derivatives, in one array so that one exchange carries it. */
final class Loss {
    private static final int VALUE = 0;
    private static final int RIGHT = 1;
    private static final int GRADIENT = 2;

    private final double[] weights;
    private final double[] sums;

    /** The last weight is the intercept. */
    Loss(double[] weights) {
        this.weights = weights;
        // After the gradient comes the Hessian's lower triangle, row by row.
        this.sums = new double[hessianRow(weights.length)];
    }

    double[] sums() {
        return sums;
    }

    void addRow(double[] x, boolean positive) {
        double score = 0;
        for (int i = 0; i < x.length; i++) {
            score += weights[i] * x[i];
        }
        // These forms cannot overflow, however sure the model is.
        double margin = positive ? score : -score;
        double odds = Math.exp(-Math.abs(margin));
        double wrong = (margin > 0 ? odds : 1) / (1 + odds);
        double curvature = odds / ((1 + odds) * (1 + odds));
        sums[VALUE] += Math.log1p(odds) + Math.max(-margin, 0);
        sums[RIGHT] += (score > 0) == positive ? 1 : 0;
        for (int i = 0; i < x.length; i++) {
            sums[GRADIENT + i] += (positive ? -wrong : wrong) * x[i];
            int row = hessianRow(i);
            for (int j = 0; j <= i; j++) {
                sums[row + j] += curvature * x[i] * x[j];
            }
        }
    }

    /** Adds half the squared weights, but not the intercept's. It counts once, so it follows the exchange. */
    void addPenalty() {
        for (int i = 0; i < weights.length - 1; i++) {
            sums[VALUE] += weights[i] * weights[i] / 2;
            sums[GRADIENT + i] += weights[i];
            sums[hessianRow(i) + i]++;
        }
    }

    double value() {
        return sums[VALUE];
    }

    long right() {
        return (long) sums[RIGHT];
    }

    RealVector gradient() {
        return new ArrayRealVector(sums, GRADIENT, weights.length);
    }

    RealMatrix hessian() {
        double[][] matrix = new double[weights.length][weights.length];
        for (int i = 0; i < matrix.length; i++) {
            for (int j = 0; j <= i; j++) {
                matrix[i][j] = sums[hessianRow(i) + j];
                matrix[j][i] = matrix[i][j];
            }
        }
        return new Array2DRowRealMatrix(matrix, false);
    }

    private int hessianRow(int i) {
        return GRADIENT + weights.length + i * (i + 1) / 2;
    }
}
