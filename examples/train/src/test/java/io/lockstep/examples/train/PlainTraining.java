package io.lockstep.examples.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.examples.Outcome;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;

/** Backpropagation from the textbook, on one thread and in doubles, with neither PyTorch nor Lockstep. */
final class PlainTraining {
    // PyTorch works in float32, which has seven digits, and every epoch rounds again.
    private static final double ROUNDING = 1e-5;

    private final Net net;
    private final double[][] rows;
    private final int[] classes;
    private final double[][] parameters;
    private double loss;
    private int right;

    PlainTraining(Trainer trainer, List<double[]> rows, int[] classes) {
        this.net = trainer.net();
        this.rows = scaled(rows);
        this.classes = classes;
        this.parameters = net.initialValues().stream().map(PlainTraining::widen).toArray(double[][]::new);
        double[][] velocity = zeros();
        double[][] gradient = evaluate();
        for (int epoch = 0; epoch < trainer.epochs(); epoch++) {
            for (int p = 0; p < parameters.length; p++) {
                for (int i = 0; i < parameters[p].length; i++) {
                    velocity[p][i] = 0.9 * velocity[p][i] + gradient[p][i];
                    parameters[p][i] -= trainer.learningRate() * velocity[p][i];
                }
            }
            gradient = evaluate();
        }
    }

    void assertReached(Replica replica) {
        for (int p = 0; p < parameters.length; p++) {
            assertThat(widen(replica.parameters().get(p))).containsExactly(parameters[p], within(ROUNDING));
        }
        assertThat(replica.loss()).isCloseTo(loss, within(ROUNDING));
        assertThat(replica.right()).isEqualTo(right);
    }

    void assertPrinted(Outcome outcome, int ranks) {
        assertThat(outcome.number("loss")).isCloseTo(loss, within(ROUNDING));
        assertThat(outcome.value("right")).isEqualTo(right + " of " + rows.length);
        assertThat(outcome.value("ranks with the same weights")).isEqualTo(ranks + " of " + ranks);
    }

    /** Sets the loss and the rows that are right, and returns the gradient. */
    private double[][] evaluate() {
        double[][] gradient = zeros();
        loss = 0;
        right = 0;
        for (int row = 0; row < rows.length; row++) {
            double[] units =
                    Arrays.stream(forward(0, rows[row])).map(Math::tanh).toArray();
            double[] odds = Arrays.stream(forward(2, units)).map(Math::exp).toArray();
            DoubleSummaryStatistics all = Arrays.stream(odds).summaryStatistics();
            loss -= Math.log(odds[classes[row]] / all.getSum()) / rows.length;
            right += odds[classes[row]] == all.getMax() ? 1 : 0;

            double[] error = Arrays.stream(odds).map(x -> x / all.getSum()).toArray();
            error[classes[row]]--;
            double[] ofUnits = backward(2, units, error, gradient);
            Arrays.setAll(ofUnits, unit -> ofUnits[unit] * (1 - units[unit] * units[unit]));
            backward(0, rows[row], ofUnits, gradient);
        }
        return gradient;
    }

    private double[] forward(int layer, double[] in) {
        double[] out = parameters[layer + 1].clone();
        for (int o = 0; o < out.length; o++) {
            for (int i = 0; i < in.length; i++) {
                out[o] += parameters[layer][o * in.length + i] * in[i];
            }
        }
        return out;
    }

    private double[] backward(int layer, double[] in, double[] error, double[][] gradient) {
        double[] ofIn = new double[in.length];
        for (int o = 0; o < error.length; o++) {
            gradient[layer + 1][o] += error[o] / rows.length;
            for (int i = 0; i < in.length; i++) {
                gradient[layer][o * in.length + i] += error[o] * in[i] / rows.length;
                ofIn[i] += error[o] * parameters[layer][o * in.length + i];
            }
        }
        return ofIn;
    }

    private double[][] zeros() {
        return Arrays.stream(parameters).map(p -> new double[p.length]).toArray(double[][]::new);
    }

    private static double[][] scaled(List<double[]> rows) {
        double[][] scaled = new double[rows.size()][rows.get(0).length];
        IntStream.range(0, scaled[0].length).forEach(column -> {
            DoubleSummaryStatistics range =
                    rows.stream().mapToDouble(row -> row[column]).summaryStatistics();
            double span = range.getMax() - range.getMin();
            for (int row = 0; row < scaled.length; row++) {
                scaled[row][column] = span == 0 ? 0 : 2 * (rows.get(row)[column] - range.getMin()) / span - 1;
            }
        });
        return scaled;
    }

    private static double[] widen(float[] values) {
        return IntStream.range(0, values.length).mapToDouble(i -> values[i]).toArray();
    }
}
