package io.lockstep.examples.logistic;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lockstep.CallKind;
import io.lockstep.ProcessGroup;
import io.lockstep.examples.ExampleTestBase;
import io.lockstep.examples.Outcome;
import io.lockstep.examples.input.Blobs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LogisticTest extends ExampleTestBase {
    @Override
    protected Runnable example() {
        return new Logistic();
    }

    @ParameterizedTest
    @ValueSource(strings = {"--ranks 1", "--ranks 3", "--ranks 4", "--ranks 2 --all-reduce"})
    void agreesWithScikitLearnOnBreastCancer(String flags) {
        Outcome outcome = run((Object[]) (flags + " --input " + realData("breast_cancer.csv")).split(" "));
        assertThat(outcome.number("objective")).isCloseTo(37.758946, within(5e-7));
        assertThat(outcome.value("right")).isEqualTo("562 of 569");
        assertThat(outcome.number("steps")).isLessThanOrEqualTo(12);
    }

    @Test
    void findsTheMinimumOnGeneratedData() {
        List<double[]> rows = Blobs.generate(20_000, 2).features();
        assertMinimum(run("--ranks", 3), rows);
        assertMinimum(run("--all-reduce"), rows);
    }

    @Test
    void fitsSeparableRowsWithEmptyRanksAndAConstantColumn() throws IOException {
        Path input = csv("x0,x1,label\n1,0.1,9\n50,0.1,10.0\n2,0.1,9\n");
        Outcome outcome = run("--input", input, "--ranks", 4);
        assertThat(outcome.value("positive label")).isEqualTo("10");
        assertThat(outcome.value("weight of x1")).isEqualTo("0");
        assertMinimum(outcome, List.of(new double[] {1, 0.1}, new double[] {50, 0.1}, new double[] {2, 0.1}));
    }

    @Test
    void tellsOneLabelOfAParquetFileFromTheRest() {
        Path input = parquet(
                "rows",
                spark.range(0, 40, 1, 1)
                        .selectExpr("id % 2 * 3 + id % 7 AS x0", "if(id % 2 = 1, 'odd', string(id % 4)) AS kind"));
        run("--input", input, "--label", "kind").assertRefused("more than two labels", "odd, 0, 2");
        assertMinimum(
                run("--input", input, "--label", "kind", "--positive", "odd"),
                IntStream.range(0, 40)
                        .mapToObj(id -> new double[] {id % 2 * 3 + id % 7})
                        .toList());
    }

    @Test
    void makesTheCallsThatEachExchangeIsNamedFor() {
        assertThat(callsOf(Exchange.ALL_REDUCE)).containsExactly(CallKind.ALL_REDUCE);
        assertThat(callsOf(Exchange.REDUCE_SCATTER)).containsExactly(CallKind.REDUCE_SCATTER, CallKind.ALL_GATHER);
    }

    @Test
    void saysWhyItHasNoAnswer() throws IOException {
        run("--input", csv("x,y\n1,a\n2,b\n")).assertRefused("no column is named \"label\"", "--label");
        run("--input", csv("x,label\n1,a\n2,a\n")).assertRefused("every row has the label a");
        Path input = csv("x,label\n1,a\n2,b\n");
        run("--input", input, "--positive", "c").assertRefused("no row has the label c", "a, b");
        assertThat(run("--input", input, "--max-steps", 1).err()).contains("still falling");
        Outcome huge = run("--input", csv("x,label\n1e200,a\n-1e200,b\n"));
        assertThat(huge.status()).isEqualTo(2);
        assertThat(huge.err()).contains("scale them down");
    }

    private static List<CallKind> callsOf(Exchange exchange) {
        try (ProcessGroup group = ProcessGroup.fake(2, 3)) {
            exchange.sum(group, new double[2]);
            return group.history().stream().map(call -> call.kind()).toList();
        }
    }

    /** The objective is convex, so a zero gradient at the printed weights proves them. Odd rows are positive. */
    private static void assertMinimum(Outcome outcome, List<double[]> rows) {
        int width = rows.get(0).length;
        double[] weights = IntStream.range(0, width)
                .mapToDouble(j -> outcome.number("weight of x" + j))
                .toArray();
        double intercept = outcome.number("intercept");
        double[] errors = new double[rows.size()];
        double objective = 0;
        for (int i = 0; i < errors.length; i++) {
            double score = intercept;
            for (int j = 0; j < width; j++) {
                score += weights[j] * rows.get(i)[j];
            }
            errors[i] = 1 / (1 + Math.exp(-score)) - i % 2;
            objective -= Math.log(1 - Math.abs(errors[i]));
        }
        assertThat(Arrays.stream(errors).sum()).isCloseTo(0, within(1e-4));
        for (int j = 0; j < width; j++) {
            int column = j;
            double mean =
                    rows.stream().mapToDouble(row -> row[column]).average().orElseThrow();
            double variance = rows.stream()
                    .mapToDouble(row -> Math.pow(row[column] - mean, 2))
                    .average()
                    .orElseThrow();
            double slope = IntStream.range(0, errors.length)
                    .mapToDouble(i -> errors[i] * rows.get(i)[column])
                    .sum();
            assertThat(slope + weights[j] * variance).isCloseTo(0, within(1e-4));
            objective += weights[j] * weights[j] * variance / 2;
        }
        assertThat(outcome.number("objective")).isCloseTo(objective, within(1e-8));
        long right =
                Arrays.stream(errors).filter(error -> Math.abs(error) < 0.5).count();
        assertThat(outcome.value("right")).isEqualTo(right + " of " + rows.size());
    }
}
