package io.lockstep.examples.train;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.examples.ExampleTestBase;
import io.lockstep.examples.Outcome;
import io.lockstep.examples.input.Blobs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TrainTest extends ExampleTestBase {
    @Override
    protected Runnable example() {
        return new Train();
    }

    /** The numbers are the rows at which one rank's shard ends and the next begins. */
    @ParameterizedTest
    @ValueSource(strings = {"0 600", "0 50 600", "0 7 450 600", "0 0 599 600"})
    void givesEveryRankTheWeightsOfOneProcess(String cuts) {
        List<double[]> rows = Blobs.generate(600, 5).features();
        int[] classes = IntStream.range(0, 600).map(row -> row % 5).toArray();
        assertAgree(new Trainer(new Net(8, 16, 5), 100, 0.1), rows, classes, cuts);
    }

    @ParameterizedTest
    @ValueSource(strings = {"0 1797", "0 300 1797", "0 1000 1100 1797"})
    void givesEveryRankTheWeightsOfOneProcessOnDigits(String cuts) throws IOException {
        List<double[]> lines = digits();
        assertAgree(new Trainer(new Net(64, 32, 10), 200, 0.1), pixels(lines), digitsOf(lines), cuts);
    }

    @Test
    void learnsTheDigits() throws IOException {
        List<double[]> lines = digits();
        Outcome outcome = run("--input", realData("digits.csv"));
        new PlainTraining(new Trainer(new Net(64, 32, 10), 200, 0.1), pixels(lines), digitsOf(lines))
                .assertPrinted(outcome, 2);
        assertThat(Integer.parseInt(outcome.value("right").split(" ", -1)[0])).isGreaterThan(1797 * 98 / 100);
    }

    @Test
    void keepsTheNetOnTheHostAndSaysSoIfPyTorchCannotUseTheDevice() {
        spark.conf().set("spark.lockstep.backend", "nccl");
        spark.conf().set("spark.lockstep.library-path", "../native/target/cmake/doubles");
        try {
            Outcome outcome = run("--epochs", 10, "--hidden", 4, "--learning-rate", 0.5, "--ranks", 3);
            int[] classes = IntStream.range(0, 20_000).map(row -> row % 10).toArray();
            new PlainTraining(
                            new Trainer(new Net(8, 4, 10), 10, 0.5),
                            Blobs.generate(20_000, 10).features(),
                            classes)
                    .assertPrinted(outcome, 3);
            assertThat(outcome.err())
                    .containsOnlyOnce("cannot use cuda:0, so the net and its gradients stay on the host");
        } finally {
            spark.conf().unset("spark.lockstep.backend");
            spark.conf().unset("spark.lockstep.library-path");
        }
    }

    @Test
    void takesLabelsOfTextAndMoreRanksThanRows() throws IOException {
        Path input = csv("x,same,kind\n0,0.1,dog\n10,0.1,cat\n1,0.1,dog\n");
        List<double[]> rows = List.of(new double[] {0, 0.1}, new double[] {10, 0.1}, new double[] {1, 0.1});
        Outcome outcome = run("--input", input, "--label", "kind", "--ranks", 4, "--epochs", 5);
        new PlainTraining(new Trainer(new Net(2, 32, 2), 5, 0.1), rows, new int[] {1, 0, 1}).assertPrinted(outcome, 4);
        assertThat(outcome.err()).contains("Classes: cat, dog\n");
    }

    @Test
    void readsParquetWithValuesOfAnySize() {
        Path input = parquet("rows", spark.range(2).selectExpr("(2 * id - 1) * 1.5e308 AS x", "id AS label"));
        List<double[]> rows = List.of(new double[] {-1}, new double[] {1});
        new PlainTraining(new Trainer(new Net(1, 32, 2), 5, 0.1), rows, new int[] {0, 1})
                .assertPrinted(run("--input", input, "--epochs", 5), 2);
    }

    @Test
    void refusesWhatItCannotTrain() throws IOException {
        run("--hidden", 1001).assertRefused("--hidden is 1001", "1000 at most");
        run("--learning-rate", 0).assertRefused("--learning-rate is 0.0", "above 0");
        run("--learning-rate", "NaN").assertRefused("--learning-rate is NaN");
        run("--input", csv("x,label\n1,a\n2,a\n")).assertRefused("every row has the label a");
        String prices = IntStream.range(0, 1001).mapToObj(i -> "1," + i + "\n").collect(joining());
        run("--input", csv("x,price\n" + prices), "--label", "price").assertRefused("price has more than 1000");
    }

    @Test
    void refusesToPrintALossThatOverflowed() {
        Outcome outcome = run("--learning-rate", 3e38, "--epochs", 10);
        assertThat(outcome.status()).as(outcome.err()).isEqualTo(2);
        assertThat(outcome.out()).isEmpty();
        assertThat(outcome.err()).contains("give a --learning-rate below 3.0E38");
    }

    private static void assertAgree(Trainer trainer, List<double[]> rows, int[] classes, String cuts) {
        int[] at =
                Arrays.stream(cuts.split(" ", -1)).mapToInt(Integer::parseInt).toArray();
        List<List<Row>> shards = IntStream.range(1, at.length)
                .mapToObj(rank -> IntStream.range(at[rank - 1], at[rank])
                        .mapToObj(row -> RowFactory.create(rows.get(row), classes[row]))
                        .toList())
                .toList();
        Dataset<Row> examples = spark.createDataFrame(
                JavaSparkContext.fromSparkContext(spark.sparkContext())
                        .parallelize(shards, shards.size())
                        .flatMap(List::iterator),
                StructType.fromDDL("features array<double>, class int"));

        List<Replica> replicas = trainer.fit(examples, shards.size());

        new PlainTraining(trainer, rows, classes).assertReached(replicas.get(0));
        assertThat(replicas)
                .hasSameSizeAs(shards)
                .allSatisfy(replica -> assertThat(replica.parameters())
                        .containsExactlyElementsOf(replicas.get(0).parameters()));
    }

    private static List<double[]> digits() throws IOException {
        return Files.readAllLines(realData("digits.csv")).stream()
                .skip(1)
                .map(line -> Arrays.stream(line.split(",", -1))
                        .mapToDouble(Double::parseDouble)
                        .toArray())
                .toList();
    }

    private static List<double[]> pixels(List<double[]> lines) {
        return lines.stream().map(line -> Arrays.copyOf(line, 64)).toList();
    }

    private static int[] digitsOf(List<double[]> lines) {
        return lines.stream().mapToInt(line -> (int) line[64]).toArray();
    }
}
